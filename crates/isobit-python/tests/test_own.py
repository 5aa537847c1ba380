"""isobit's own operations, against exact arithmetic and NumPy."""

import copy
import math
import pickle
from fractions import Fraction

import isobit
import numpy as np
import pytest
from support import assert_close, assert_same, cancelling, on_cpu, sample


def rounded(terms):
    """The exact sum as a float32. Rounding it to odd in float64 first changes nothing."""
    exact = sum(map(Fraction, map(float, terms)), Fraction(0))
    near = float(exact)
    if near != exact and np.float64(near).view("uint64") % 2 == 0:
        near = math.nextafter(near, math.inf if exact > near else -math.inf)
    return np.float32(near)


def test_sums_by_index_segment_and_key_are_exact(device):
    values, keys = cancelling(500), np.sort(sample("uint8", 500)).astype("int64")
    expected = np.array([rounded(values[keys == key]) for key in range(19)])
    shuffle = np.random.default_rng(1).permutation(500)
    x, k = (isobit.asarray(each[shuffle], device=device) for each in (values, keys))

    total = isobit.zeros(19, dtype=isobit.float32, device=device)
    isobit.add_at(total, k, x)
    assert_same(total, expected)
    assert_same(isobit.bincount(k, x), expected)
    assert_same(isobit.Groups(k).sum(x), expected)
    offsets = isobit.asarray(np.searchsorted(keys, range(20)), device=device)
    assert_same(isobit.segment_sum(isobit.asarray(values, device=device), offsets), expected)
    assert_same(isobit.sum(x), rounded(values))


def test_products_are_exact(device):
    a, b = cancelling((5, 40)), cancelling((40, 3), seed=1)
    expected = np.array([[rounded(row * column) for column in b.T] for row in a.astype(float)])
    x, y = (isobit.asarray(each, device=device) for each in (a, b))
    assert_same(isobit.matmul_exact(x, y), expected)
    sparse = isobit.Csr.from_triplets(a.shape, *isobit.nonzero(x), x[x != 0])
    assert_same(sparse @ y, expected)
    assert_same(sparse.T.to_dense(), a.T)
    assert_same(isobit.Csr.from_parts(a.shape, *sparse.to_parts()).to_dense(), a)
    assert_same((x @ y)[2], x[2] @ y)


def test_other_reductions_of_groups():
    x, offsets = on_cpu([3.0, 1.0, 2.0, 5.0, 4.0]), on_cpu([0, 3, 5])
    segments = isobit.Segments(offsets)
    results = {
        "mean": [2, 4.5],
        "min": [1, 4],
        "max": [3, 5],
        "argmin": [1, 1],
        "argmax": [0, 0],
        "sort": [1, 2, 3, 4, 5],
        "argsort": [1, 2, 0, 1, 0],
        "cumulative_sum": [3, 4, 6, 5, 9],
    }
    for name, expected in results.items():
        assert getattr(isobit, f"segment_{name}")(x, segments).tolist() == expected
    assert isobit.segment_max(x, on_cpu([0, 0, 5]), initial=-1).tolist() == [-1, 5]

    groups = isobit.Groups(on_cpu([7, 7, 7, 2, 2]))
    assert [reduce(x).tolist() for reduce in (groups.mean, groups.min, groups.max)] == [
        [4.5, 2],
        [4, 1],
        [5, 3],
    ]
    assert (len(groups), groups.counts().tolist()) == (2, [2, 3])
    isobit.min_at(x, on_cpu([0, 9]), 0, mode="skip")
    isobit.max_at(x, on_cpu([1, 1]), on_cpu([8.0, 7.0]))
    assert x.tolist() == [0, 8, 2, 5, 4]


def test_functions_beyond_the_standard():
    a = sample("float64", (3, 8))
    x, holed = on_cpu(a), np.where(a > 1, np.nan, a)
    weights = np.exp(a) / np.exp(a).sum(-1, keepdims=True)
    centred = a - a.mean(-1, keepdims=True)
    pairs = [
        (isobit.softmax(x), weights),
        (isobit.log_softmax(x), np.log(weights)),
        (isobit.logsumexp(x, axis=0), np.log(np.exp(a).sum(0))),
        (
            isobit.layer_norm(x, x[0], 1, eps=0.5),
            centred / np.sqrt(a.var(-1)[:, None] + 0.5) * a[0] + 1,
        ),
        (isobit.rms_norm(x, eps=0.5), a / np.sqrt((a * a).mean(-1)[:, None] + 0.5)),
        (isobit.top_k(x, 2).values, -np.sort(-a)[:, :2]),
        (isobit.top_k(x, 2, axis=0).indices, np.argsort(-a, 0)[:2]),
        (isobit.median(x, axis=1), np.median(a, 1)),
        (isobit.quantile(x, 0.3), np.quantile(a, 0.3)),
        (isobit.lexsort([x[0], isobit.floor(x[1])]), np.lexsort([a[0], np.floor(a[1])])),
        (isobit.histogram(x, on_cpu([-1, 0, 2])), np.histogram(a, [-1, 0, 2])[0]),
        (isobit.histogram(x, on_cpu([-1, 0, 2]), x), np.histogram(a, [-1, 0, 2], weights=a)[0]),
        (isobit.cumulative_max(x, axis=1), np.maximum.accumulate(a, 1)),
        (isobit.cumulative_min(x[0]), np.minimum.accumulate(a[0])),
        (isobit.fma(x, 2, x), 3 * a),
        (isobit.sigmoid(x), 1 / (1 + np.exp(-a))),
        (isobit.erf(x), np.vectorize(math.erf)(a)),
        (isobit.erfc(x), np.vectorize(math.erfc)(a)),
        (isobit.gelu(x), a / 2 * np.vectorize(math.erfc)(-a / math.sqrt(2))),
        (isobit.angle(x + 1j), np.angle(a + 1j)),
        (isobit.linalg.lstsq(x.T, x[0] ** 2), np.linalg.lstsq(a.T, a[0] ** 2)[0]),
        (isobit.linalg.solve_triangular(x[:, :3], x), np.linalg.solve(np.tril(a[:, :3]), a)),
        *((getattr(isobit, name)(x), getattr(np, name)(a)) for name in ("cbrt", "exp2")),
    ]
    for name in ("nansum", "nanmean", "nanmin", "nanmax"):
        pairs.append((getattr(isobit, name)(on_cpu(holed), axis=1), getattr(np, name)(holed, 1)))
    rows, lower, upper = isobit.linalg.lu(x[:, :3])
    pairs.append((lower @ upper, a[np.asarray(rows), :3]))
    small = sample("int8", (4, 300))
    pairs.append(
        (isobit.matmul_widening(on_cpu(small), on_cpu(small.T)), small.astype("int32") @ small.T)
    )
    for ours, expected in pairs:
        assert_close(ours, expected)


def test_the_generator_gives_philox_s_published_words(device):
    words = isobit.Generator(0).bits(4, device=device)
    assert words.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_a_stored_generator_goes_on_where_it_was(device):
    def draws(generator, device):
        return [
            generator.uniform((2, 3), device=device),
            generator.normal(5, dtype=isobit.float32, device=device),
            generator.integers(-3, 4, 9, device=device),
            generator.permutation(6, device=device),
        ]

    generator = isobit.Generator(5, stream=2)
    generator.bits(3)
    restored = pickle.loads(pickle.dumps(generator))
    assert (restored.seed, restored.stream, restored.position) == (5, 2, 3)
    for ours, expected in zip(draws(generator, device), draws(restored, "cpu"), strict=True):
        assert_same(ours, expected)


def test_arrays_and_types_survive_pickle_and_copy(device):
    x = isobit.asarray(sample("complex128", (2, 3)), device=device).T
    for other in (pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)):
        assert (other.dtype, other.device) == (isobit.complex128, device)
        assert_same(other, x)


def test_the_first_form_of_a_pickle_opens():
    stored = b"cisobit._array\n_restore\n(C\x04\x01\x00\x02\x00cisobit\nint16\n(I2\ntVcpu\ntR."
    assert_same(pickle.loads(stored), np.array([1, 2], "int16"))


def steps(x, bias, *, scale):
    y = isobit.where(x > 0, isobit.sqrt(abs(x)), isobit.astype(x, isobit.int8) << 3)
    for _ in range(3):
        y *= scale
    return isobit.clip(y + bias, max=2.5), isobit.sign(y * 1j)


def test_a_fused_function_is_one_kernel_with_the_bits_of_its_steps(device):
    x, bias = (isobit.asarray(sample("float32", shape), device=device) for shape in [(4, 6), 6])
    before = device.launches
    fused = isobit.fuse(steps)(x, bias, scale=1.1)
    assert device.launches == before + 1
    for ours, expected in zip(fused, steps(x, bias, scale=1.1), strict=True):
        assert_same(ours, expected)


def test_fused_results_keep_their_own_shapes_and_may_read_other_arrays():
    outside = on_cpu([10, 20])
    total, doubled = isobit.fuse(lambda x, y: (x + y + outside, y * 2))(
        on_cpu([[1], [2]]), on_cpu(3)
    )
    assert (total.tolist(), doubled.tolist()) == ([[14, 24], [15, 25]], 6)


def test_a_fused_function_may_be_long():
    @isobit.fuse
    def count(x):
        for _ in range(20_000):
            x = x + 1
        return x

    assert count(on_cpu([0])).tolist() == [20_000]


@pytest.mark.parametrize("misuse", [isobit.sum, bool, np.asarray, lambda x: x[0]])
def test_a_traced_array_has_no_elements(misuse):
    with pytest.raises(TypeError, match="only elementwise functions"):
        isobit.fuse(misuse)(on_cpu([1.0]))
