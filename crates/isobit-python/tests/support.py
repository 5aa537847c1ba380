"""Data and comparisons that several tests use."""

import isobit
import numpy as np


def sample(dtype, shape, seed=0):
    """Numbers of both signs, with repeats among the integers."""
    random = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind in "biu":
        low, high = {"b": (0, 2), "i": (-9, 10), "u": (0, 19)}[kind]
        return np.asarray(random.integers(low, high, shape), dtype)
    values = random.normal(size=shape)
    return np.asarray(values + 1j * random.normal(size=shape) if kind == "c" else values, dtype)


def cancelling(shape, seed=0):
    """float32s of many sizes, whose inexact sums depend on their order."""
    random = np.random.default_rng(seed)
    return (random.normal(size=shape) * 2.0 ** random.integers(-20, 20, shape)).astype("float32")


def on_cpu(values):
    return isobit.asarray(values, device="cpu")


def assert_same(ours, expected):
    """The two have one type, one shape and the same bits."""
    ours, expected = np.asarray(ours), np.asarray(expected)
    np.testing.assert_array_equal(ours, expected, strict=True)
    assert ours.tobytes() == expected.tobytes()


def assert_close(ours, expected, epsilons=64):
    """The two have one type and shape, and floats differ by a few roundings of the largest."""
    ours, expected = np.asarray(ours), np.asarray(expected)
    if expected.dtype.kind not in "fc":
        return assert_same(ours, expected)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    error = epsilons * np.finfo(expected.dtype).eps
    np.testing.assert_allclose(ours, expected, rtol=error, atol=error * scale, strict=True)
