"""Reading and writing parts of arrays, against NumPy."""

import random

import isobit
import numpy as np
import pytest
from support import assert_same, on_cpu


def random_key(draw, shape):
    """A key of any of NumPy's forms, which may be invalid."""
    key, axis = [], 0
    while axis < len(shape) and draw.random() < 0.85:
        length = shape[axis]

        def bound():
            return draw.choice([None, draw.randint(-8, 8)])

        def places(*lengths, length=length):
            picks = [draw.randint(-length, length - (draw.random() < 0.97)) for _ in range(4)]
            return np.array(picks[: np.prod(lengths)]).reshape(lengths)

        def mask(lengths):
            return np.random.default_rng(draw.randrange(999)).random(lengths) < 0.4

        forms = [
            (1, lambda: places(1).item()),
            (1, lambda: slice(bound(), bound(), draw.choice([None, 2, -1, -3]))),
            (1, lambda: slice(None)),
            (1, lambda: places(2)),
            (1, lambda: places(2, 1)),
            (1, lambda axis=axis: mask(shape[axis : axis + 1])),
            (2, lambda axis=axis: mask(shape[axis : axis + 2])),
            (0, lambda: None),
            (0, lambda: draw.random() < 0.8),
            (1, lambda: ...),
        ]
        taken, form = draw.choice(forms)
        key.append(form())
        axis += taken
    return tuple(key) if len(key) != 1 else key[0]


def keys(count):
    draw = random.Random(1)
    for _ in range(count):
        shape = tuple(draw.randint(1, 4) for _ in range(draw.randint(0, 4)))
        key = random_key(draw, shape)
        if not isinstance(key, tuple) or len(key) <= 5:
            yield np.arange(np.prod(shape, dtype=int), dtype="int32").reshape(shape), key


def test_random_keys_read_and_write_as_in_numpy(device):
    valid = 0
    for host, key in keys(1500 if str(device) == "cpu" else 60):
        x = isobit.asarray(host, device=device)
        try:
            expected = host[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[key]
            continue
        assert_same(x[key], expected)
        values = -np.arange(expected.size, dtype="int32").reshape(expected.shape)
        for new in (values, 77):
            x[key], host[key] = new, new
            assert_same(x, host)
        valid += 1
    assert valid > 30


def test_a_write_shows_in_no_other_array():
    x = on_cpu([1, 2, 3, 4])
    view, same = x[1:], x
    view[0] = 9
    x += 10
    assert (view.tolist(), same.tolist()) == ([9, 3, 4], [11, 12, 13, 14])


def test_a_failed_write_leaves_the_array_as_it_was():
    x = on_cpu([1, 2, 3])
    with pytest.raises(IndexError, match="index 3 is out of range"):
        x[on_cpu([0, 3])] = 0
    with pytest.raises(TypeError, match="float64 does not fit an array of int64"):
        x /= 2
    assert x.tolist() == [1, 2, 3]


def test_a_write_from_a_small_view_of_the_same_array_takes_no_copy_of_it():
    x = isobit.arange(1000, device="cpu")
    address = np.from_dlpack(x).ctypes.data
    x[1] = x[None, 999]
    assert (np.from_dlpack(x).ctypes.data, x[1].item()) == (address, 999)


def test_only_what_shows_of_a_huge_view_is_printed():
    huge = isobit.broadcast_to(on_cpu([1, 2]), (2**19, 2**19, 2))
    assert "..." in repr(huge)
