"""scikit-learn on isobit arrays, through its array API dispatch."""

import os

import isobit
import numpy as np
import pytest
from support import assert_same, sample

# SciPy reads this when it is imported, and scikit-learn needs it.
os.environ["SCIPY_ARRAY_API"] = "1"
sklearn = pytest.importorskip("sklearn")

from sklearn import metrics, naive_bayes, preprocessing


def results(x, labels):
    scaled = preprocessing.MinMaxScaler().fit_transform(x)
    standard = preprocessing.StandardScaler().fit(x).transform(x)
    classifier = naive_bayes.GaussianNB().fit(standard, labels)
    predicted = classifier.predict(standard)
    return {
        "scaled": scaled,
        "standard": standard,
        "probabilities": classifier.predict_proba(standard),
        "predicted": predicted,
        "accuracy": metrics.accuracy_score(labels, predicted),
        "r2": metrics.r2_score(x[:, 0], standard[:, 0]),
        "squared error": metrics.mean_squared_error(x, scaled),
        "cosines": metrics.pairwise.cosine_similarity(x),
    }


def dispatched(device, x, labels):
    with sklearn.config_context(array_api_dispatch=True):
        return results(isobit.asarray(x, device=device), isobit.asarray(labels, device=device))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_estimators_and_metrics_have_the_same_bits_everywhere(dtype, gpu):
    labels = sample("uint8", 90).astype("int64") % 3
    x = (sample(dtype, (90, 5)) + labels[:, None]).astype(dtype)
    on_gpu, on_cpu = (dispatched(device, x, labels) for device in (gpu, "cpu"))
    for name, expected in results(x, labels).items():
        if isinstance(expected, np.ndarray):
            assert on_gpu[name].device == gpu
        assert_same(on_gpu[name], on_cpu[name])
        np.testing.assert_allclose(np.asarray(on_cpu[name]), expected, rtol=1e-4, atol=1e-5)
