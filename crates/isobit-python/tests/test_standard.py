"""The standard's functions, against array-api-strict on the same inputs."""

import inspect
import itertools

import array_api_strict as strict
import isobit
import numpy as np
import pytest
from support import assert_close, assert_same, sample

TYPES = list(strict.__array_namespace_info__().dtypes())
FLOATS = ["float32", "float64", "complex64", "complex128"]
ELEMENTWISE = [
    name
    for name in strict.__all__
    if getattr(getattr(strict, name), "__module__", "").endswith("_elementwise_functions")
    and name != "clip"
]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def compare(call, *inputs, device="cpu"):
    """Runs `call(namespace, *arrays)` in both, and says whether the standard defines it."""
    try:
        expected = call(strict, *map(strict.asarray, inputs))
    except TypeError:
        return False
    ours = call(isobit, *(isobit.asarray(x, device=device) for x in inputs))
    if not isinstance(expected, tuple | list):
        ours, expected = [ours], [expected]
    for mine, theirs in zip(ours, expected, strict=True):
        assert_close(mine, np.from_dlpack(theirs))
    return True


def test_every_name_of_the_standard_is_there():
    own = [name for name in strict.__all__ if "strict" in name.lower()] + ["ArrayAPIStrictFlags"]
    assert [name for name in strict.__all__ if name not in own and not hasattr(isobit, name)] == []
    assert set(isobit.fft.__all__) >= {n for n in strict.fft.__all__}
    lacking = set(strict.linalg.__all__) - set(isobit.linalg.__all__)
    assert {name for name in lacking if "eig" not in name and "svd" not in name} == {
        "matrix_rank",
        "pinv",
    }


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise_functions(name):
    is_binary = "x2" in inspect.signature(getattr(strict, name)).parameters
    compared = 0
    for dtype in TYPES:
        inputs = [sample(dtype, (3, 5)), sample(dtype, 5, seed=1)][: 1 + is_binary]
        if "shift" in name or (name == "pow" and np.dtype(dtype).kind == "i"):
            inputs[1] = np.abs(inputs[1])
        compared += compare(lambda xp, *arrays: getattr(xp, name)(*arrays), *inputs)
    assert compared


def test_types_are_promoted_as_in_numpy():
    for first, second in itertools.product([*TYPES, "float16"], repeat=2):
        result = isobit.result_type(getattr(isobit, first), getattr(isobit, second))
        assert result.name == np.result_type(first, second).name
    for dtype, number in itertools.product([*TYPES, "float16"], [True, 1, 1.0, 1j]):
        result = isobit.result_type(getattr(isobit, dtype), number)
        assert result.name == np.result_type(dtype, number).name
    assert isobit.result_type(isobit.bfloat16, isobit.float16) is isobit.float32


def test_mixed_types_take_one_kernel(device):
    a, b = sample("int16", 7), sample("float32", 7)
    x, y = (isobit.asarray(each, device=device) for each in (a, b))
    before = device.launches
    total = x + y
    assert device.launches == before + 1
    assert_same(total, a + b)


def test_a_number_is_rounded_once_to_a_half():
    just_above_a_tie = 1 + 2.0**-11 + 2.0**-40
    assert isobit.full((), just_above_a_tie, dtype=isobit.float16).item() == 1 + 2.0**-10


CALLS = {
    "sum": lambda xp, x: (xp.sum(x), xp.sum(x, axis=(0, 2), keepdims=True), xp.sum(x, axis=())),
    "prod": lambda xp, x: xp.prod(x, axis=1),
    "mean": lambda xp, x: xp.mean(x, axis=-1),
    "var": lambda xp, x: (xp.var(x, axis=0, correction=1), xp.std(x, correction=0.5)),
    "extremes": lambda xp, x: (xp.min(x, axis=1), xp.max(x, keepdims=True)),
    "arg": lambda xp, x: (xp.argmin(x), xp.argmax(x, axis=1, keepdims=True)),
    "truth": lambda xp, x: (xp.all(x, axis=0), xp.any(x), xp.count_nonzero(x, axis=(1, 2))),
    "cumulative": lambda xp, x: (
        xp.cumulative_sum(x, axis=1, include_initial=True),
        xp.cumulative_prod(x, axis=-1),
    ),
    "diff": lambda xp, x: xp.diff(x, axis=1, n=2, prepend=x[:, :1, :]),
    "sort": lambda xp, x: (xp.sort(x, axis=1), xp.argsort(x, descending=True)),
    "search": lambda xp, x: xp.searchsorted(xp.sort(x[0, 0, :]), x, side="right"),
    "unique": lambda xp, x: xp.sort(xp.unique_counts(x).counts),
    "nonzero": lambda xp, x: xp.nonzero(x),
    "where": lambda xp, x: xp.where(x == x[0, ...], x, x[1, ...]),
    "clip": lambda xp, x: (xp.clip(x, x[0, ...]), xp.clip(x, 1, 3), xp.clip(x, max=2)),
    "join": lambda xp, x: (xp.concat([x, x], axis=None), xp.stack([x, x], axis=-2)),
    "axes": lambda xp, x: (
        xp.moveaxis(x, (0, 1), (2, 0)),
        xp.expand_dims(x, axis=(0, -1)),
        xp.reshape(x.mT, (-1, 2)),
        *xp.unstack(x, axis=1),
    ),
    "shift": lambda xp, x: (xp.roll(x, (1, -2), axis=(1, 2)), xp.roll(x, 5), xp.flip(x, axis=1)),
    "repeat": lambda xp, x: (
        xp.tile(x, (2, 1)),
        xp.repeat(x, 2),
        xp.repeat(x, xp.asarray([2, 0, 1], device=x.device), axis=1),
    ),
    "take": lambda xp, x: (
        xp.take(x, xp.asarray([2, -1], device=x.device), axis=2),
        xp.take_along_axis(x, xp.zeros((2, 1, 4), dtype=xp.int32, device=x.device), axis=1),
    ),
    "triangles": lambda xp, x: (xp.tril(x, k=1), xp.triu(x, k=-1), xp.linalg.diagonal(x, offset=1)),
    "products": lambda xp, x: (x @ x.mT, xp.vecdot(x, x[0, ...]), xp.tensordot(x, x, axes=3)),
    "cross": lambda xp, x: xp.linalg.cross(x, xp.flip(x), axis=-2),
    "grid": lambda xp, x: xp.meshgrid(x[0, 0, :], x[0, :, 0], x[:, 0, 0]),
}


@pytest.mark.parametrize("name", CALLS)
def test_core_functions(name):
    assert sum(compare(CALLS[name], sample(dtype, (2, 3, 4))) for dtype in TYPES)


@pytest.mark.parametrize("name", CALLS)
def test_core_functions_on_a_gpu(name, gpu):
    assert compare(CALLS[name], sample("float32", (2, 3, 4)), device=gpu)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.arange(2, 20, 3),
        lambda xp: xp.arange(1, 0, -0.25, dtype=xp.float32),
        lambda xp: xp.arange(2**63, 2**63 + 2, dtype=xp.uint64),
        lambda xp: xp.linspace(0, 1 + 1j, 5, endpoint=False),
        lambda xp: xp.eye(3, 4, k=-1, dtype=xp.bool),
        lambda xp: xp.full((2, 0), 1j),
        lambda xp: xp.ones_like(xp.asarray([[1, 2]])),
        lambda xp: xp.astype(xp.asarray([1.5, -0.0]), xp.bool),
        lambda xp: xp.fft.rfftfreq(7, d=0.5),
    ],
)
def test_creation(call):
    assert compare(call)


@pytest.mark.parametrize("values", [[2.0, np.nan, 2.0, np.nan, -1.0], [1j, 1, 1j, np.nan, np.nan]])
def test_each_nan_is_a_value_of_its_own(values):
    expected = np.unique(values, True, True, True, equal_nan=False)
    for ours, theirs in zip(isobit.unique_all(isobit.asarray(values)), expected, strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs)


@pytest.mark.parametrize("dtype", TYPES)
def test_isin(dtype):
    a = sample(dtype, (3, 4))
    x = isobit.asarray(a)
    assert_same(isobit.isin(x, x[:1, :3], invert=True), np.isin(a, a[:1, :3], invert=True))


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("name", [n for n in strict.fft.__all__ if n.endswith(("fft", "fftn"))])
def test_transforms(name, norm):
    options = {"s": (5, 6), "axes": (2, 1)} if name.endswith("n") else {"n": 7, "axis": 1}
    transform = lambda xp, x: getattr(xp.fft, name)(x, norm=norm, **options)
    assert sum(compare(transform, sample(dtype, (2, 6, 4))) for dtype in FLOATS)


@pytest.mark.parametrize("dtype", FLOATS)
def test_linear_algebra(dtype):
    def calls(xp, x, b):
        linalg = xp.linalg
        return (
            linalg.solve(x, b),
            linalg.inv(x),
            linalg.det(x),
            *linalg.slogdet(x),
            linalg.cholesky(x @ xp.conj(x.mT), upper=True),
            *linalg.qr(x[..., :2], mode="complete"),
            *(linalg.matrix_power(x, n) for n in (-2, 0, 5)),
            linalg.trace(x, offset=-1),
            linalg.outer(b, b),
            *(linalg.vector_norm(x, axis=1, ord=ord) for ord in (0, 1, 2, 3, -xp.inf)),
            *(linalg.matrix_norm(x, ord=ord) for ord in ("fro", -1, xp.inf)),
        )

    matrices = sample(dtype, (2, 4, 4)) + 4 * np.eye(4, dtype=dtype)
    assert compare(calls, matrices, sample(dtype, 4))


def test_operators_are_numpy_s():
    a, b = sample("int32", (2, 5)), np.array([3, -2, 5, 1, -7], "int32")
    for operate in [
        lambda x, y: (x // y, x % y, x / y, 7 - x, x**3, x**2, 2.5 * x, -x, ~x, abs(x)),
        lambda x, y: (x << 31, x << 32, x >> 40, 1 << abs(y), x >> abs(y) * 9, x & y, 3 < x),
    ]:
        for ours, expected in zip(
            operate(*map(isobit.asarray, (a, b))), operate(a, b), strict=True
        ):
            assert_same(ours, expected)


def test_integers_compare_and_clip_exactly_across_types():
    signed, unsigned = np.array([2**53 + 1, -1, 5]), np.array([2**53, 2**64 - 1, 5], "uint64")
    small = np.array([1, 5, 200], "uint8")
    for compare_all in [
        lambda xp, s, u, b: (s == u, s < u, u >= s, b == -1, b < 300, -1 >= b, b * np.True_),
        lambda xp, s, u, b: (xp.astype(xp.clip(b, -s, s * s), xp.uint8), 5 in b),
    ]:
        ours = compare_all(isobit, *map(isobit.asarray, (signed, unsigned, small)))
        for mine, expected in zip(ours, compare_all(np, signed, unsigned, small), strict=True):
            assert_same(mine, expected)
