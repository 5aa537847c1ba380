"""Bad input, threads and forks."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import isobit
import numpy as np
import pytest
from support import on_cpu

X = [[1.0, 2.0], [2.0, 4.0]]


@pytest.mark.parametrize(
    ("call", "exception", "message"),
    [
        (lambda x: x + x[:, :1].T[:, :0], ValueError, "shapes .* do not match"),
        (lambda x: isobit.sum(x, axis=2), np.exceptions.AxisError, "axis 2 is out of range"),
        (lambda x: x[2], IndexError, "index 2 is out of range"),
        (lambda x: x[0, 0, 0], IndexError, "too many indices"),
        (lambda x: x[0.5], IndexError, "an index is"),
        (lambda x: x & x, TypeError, "no bitand for float64: cast to one of bool, uint8,"),
        (lambda x: isobit.sort(x * 1j), TypeError, "no sort for complex128"),
        (lambda x: isobit.sum(X), TypeError, "not list: make"),
        (lambda x: isobit.sin(np.asarray(x)), TypeError, "not numpy.ndarray: make"),
        (lambda x: np.asarray(x) + x, TypeError, "not numpy.ndarray: make"),
        (lambda x: x == X, TypeError, "not list: make"),
        (lambda x: isobit.astype(x, isobit.uint8) + 256, OverflowError, "256 is out of bounds"),
        (lambda x: isobit.linalg.inv(x), np.linalg.LinAlgError, "singular"),
        (lambda x: isobit.max(x[:0]), ValueError, "no elements"),
        (lambda x: bool(x), ValueError, "4 elements have no one truth"),
        (lambda x: isobit.zeros(-1), ValueError, "cannot be -1"),
        (lambda x: isobit.zeros((1,) * 9), ValueError, "rank is 9"),
        (lambda x: isobit.zeros(2**39, device="cpu"), MemoryError, "no room"),
        (lambda x: isobit.zeros(1, device="tpu"), ValueError, "unknown device"),
        (lambda x: isobit.asarray(["a"]), TypeError, "no type for"),
        (lambda x: isobit.asarray([[1], [1, 2]]), ValueError, "inhomogeneous"),
        (lambda x: isobit.Segments(on_cpu([0, 2, 1])), ValueError, "offset 2 is 1"),
        (lambda x: isobit.add_at(on_cpu([1]), on_cpu([0]), 0.5), TypeError, "do not fit"),
        (lambda x: isobit.zeros(1, dtype=np.float32), TypeError, "no isobit type"),
        (lambda x: x.__setitem__(0, 1j), TypeError, "complex"),
        (lambda x: on_cpu([1]).__setitem__(0, np.nan), ValueError, "NaN"),
        (lambda x: isobit.add_at(x, on_cpu([0]), on_cpu(2**53 + 1)), TypeError, "do not fit"),
        (lambda x: isobit.fuse(lambda y: y.__iadd__(1))(x), TypeError, "write to its arguments"),
        (lambda x: isobit.Array(x), TypeError, "isobit.asarray"),
    ],
)
def test_errors_are_those_of_numpy(call, exception, message):
    with pytest.raises(exception, match=message):
        call(on_cpu(X))


def test_arrays_on_two_devices_do_not_mix(gpu):
    with pytest.raises(ValueError, match="different devices"):
        on_cpu(X) + isobit.asarray(X, device=gpu)


def test_a_deferred_index_error_comes_with_the_next_result(device):
    x = isobit.zeros(2, device=device)
    isobit.add_at(x, isobit.asarray([1, 5], device=device), 1, mode="defer")
    with pytest.raises(IndexError, match="index 5"):
        np.asarray(x)
    assert x.tolist() == [0, 1]


def test_other_threads_run_during_a_call():
    """With a switch interval this long, a thread gets a turn only if another gives up the GIL."""
    x, asked, seen = isobit.ones(1 << 16, device="cpu"), threading.Event(), []
    watcher = threading.Thread(target=lambda: seen.append(asked.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        watcher.start()
        asked.set()
        for _ in range(1000):
            isobit.sum(x)
            if seen:
                break
        assert seen
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


def test_threads_may_write_one_array(device):
    total, places = isobit.zeros(3, device=device), isobit.asarray([0, 2, 2], device=device)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: isobit.add_at(total, places, 1), range(40)))
    assert total.tolist() == [40, 0, 80]


def test_threads_may_write_different_elements():
    x, places = isobit.zeros(200, device="cpu"), isobit.arange(200, device="cpu")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda place: x.__setitem__(places == place, 1), range(200)))
    assert x.tolist() == [1] * 200


def report_use(x, queue):
    try:
        queue.put(isobit.sum(x).item())
    except RuntimeError as error:
        queue.put(str(error))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("method", "answer"), [("fork", "survive a fork"), ("spawn", "9.0")])
def test_use_in_a_child_process(method, answer):
    context = multiprocessing.get_context(method)
    queue = context.Queue()
    child = context.Process(target=report_use, args=(on_cpu(X), queue))
    child.start()
    assert answer in str(queue.get(timeout=60))
    child.join()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_fork_before_any_use_does_no_harm():
    program = "import isobit, os; os.fork(); print(isobit.sum(isobit.ones(3, device='cpu')))"
    assert subprocess.check_output([sys.executable, "-c", program]).count(b"3.") == 2
