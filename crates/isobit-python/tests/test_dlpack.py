"""Sharing memory with NumPy, and on CUDA with PyTorch and CuPy."""

import array
import gc
import weakref

import isobit
import numpy as np
import pytest
from support import assert_same, cancelling, on_cpu, sample

TYPES = [*isobit.__array_namespace_info__().dtypes(), "float16"]
VIEWS = [
    lambda a: a,
    lambda a: a.T,
    lambda a: a[1:, 1::2],
    lambda a: a[::-1, ::-2],
    lambda a: a[2, 3, ...],
    lambda a: np.broadcast_to(a[1], (3, 7)),
]


class Older:
    """An array as a library from before DLPack 1.0 offers it."""

    def __init__(self, x):
        self.x, self.__dlpack_device__ = x, x.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", TYPES)
def test_any_view_goes_there_and_back_with_no_copy(dtype):
    for view in VIEWS:
        host = view(sample(dtype, (5, 7)))
        x = isobit.from_dlpack(host, copy=False)
        back = np.from_dlpack(x, copy=False)
        assert x.is_borrowed and np.shares_memory(host, back) and not back.flags.writeable
        assert_same(back, host)
        assert_same(isobit.concat([x, x], axis=None), np.concatenate([host, host], None))


@pytest.mark.parametrize("dtype", TYPES[1:])
def test_operations_read_borrowed_memory_at_any_offset(dtype):
    """Nothing may assume more alignment than that of one element, or write to its input."""
    calls = [isobit.sum, isobit.unique_values, lambda x: x[x != x[0]], lambda x: x[::-1] == x]
    if dtype != "float16":
        calls += [isobit.cumulative_sum, isobit.prod, lambda x: x @ x, isobit.fft.fft]
    for offset in range(4):
        host = sample(dtype, 1100)[offset:]
        before, borrowed, owned = host.copy(), isobit.from_dlpack(host), on_cpu(host)
        for call in calls:
            assert_same(call(borrowed), call(owned))
        assert_same(host, before)


def test_a_write_never_reaches_shared_memory():
    host = np.eye(3)
    writes = [
        lambda x: x.__setitem__(0, 5),
        lambda x: x.__setitem__([1], 5),
        lambda x: x.__iadd__(1),
        lambda x: isobit.add_at(x, on_cpu([0]), 1),
    ]
    for write in writes:
        x = isobit.from_dlpack(host)
        write(x)
        assert not x.is_borrowed and x.tolist() != host.tolist()
        lent = np.from_dlpack(x)
        before = lent.copy()
        write(x)
        assert_same(lent, before)
    isobit.linalg.lu(isobit.from_dlpack(host[::-1]))
    assert_same(host, np.eye(3))


def test_only_a_borrowed_array_shows_its_owner_s_writes():
    host, offsets = np.zeros(2), np.array([0, 2], "int32")
    borrowed = [isobit.from_dlpack(host), isobit.asarray(host, copy=False)]
    owned = [
        isobit.from_dlpack(host, copy=True),
        on_cpu(host),
        isobit.asarray(borrowed[0], copy=True),
    ]
    segments = isobit.Segments(isobit.from_dlpack(offsets))
    host[0], offsets[1] = 1, 99
    assert [(x.is_borrowed, x.tolist()) for x in borrowed] == [(True, [1, 0])] * 2
    assert [(x.is_borrowed, x.tolist()) for x in owned] == [(False, [0, 0])] * 3
    assert isobit.segment_sum(borrowed[0], segments).tolist() == [1]
    for mine in (np.asarray(owned[0]), np.from_dlpack(owned[0], copy=True)):
        mine[0] = 7
    assert owned[0].tolist() == [0, 0]


@pytest.mark.parametrize("wrap", [lambda x: x, Older])
def test_borrowed_memory_lives_as_long_as_its_last_user(wrap):
    host = np.arange(5.0)
    alive = weakref.ref(host)
    view = isobit.from_dlpack(wrap(host))[1:]
    del host
    assert alive() is not None and view.tolist() == [1, 2, 3, 4]
    del view
    assert alive() is None


def test_lent_memory_lives_as_long_as_its_last_user():
    cpu = isobit.Device("cpu")
    gc.collect()
    before = cpu.live_bytes
    lent = np.from_dlpack(isobit.arange(1000, device=cpu))
    unused = [isobit.ones(1000, device=cpu).__dlpack__(max_version=v) for v in (None, (1, 0))]
    assert cpu.live_bytes == before + 3 * 8000
    assert_same(lent, np.arange(1000))
    del lent, unused
    assert cpu.live_bytes == before


def test_an_older_consumer_gets_a_copy():
    x = on_cpu([1.0, 2.0])
    taken = np.from_dlpack(Older(x))
    assert_same(taken, x)
    assert not np.shares_memory(taken, np.from_dlpack(x))


def test_what_cannot_be_shared_is_copied_or_refused():
    unaligned = np.frombuffer(bytearray(1) + np.arange(3.0).tobytes(), float, offset=1)
    assert isobit.from_dlpack(unaligned).tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="not aligned"):
        isobit.from_dlpack(unaligned, copy=False)
    computed = on_cpu([1j]) * 2
    assert np.from_dlpack(computed).tolist() == [2j]
    with pytest.raises(BufferError, match="not stored whole"):
        np.from_dlpack(computed, copy=False)


def test_a_copy_has_a_place_for_each_element_and_plain_bools():
    unaligned = np.zeros(41, "uint8")[1:].view(float)
    x = isobit.from_dlpack(np.lib.stride_tricks.sliding_window_view(unaligned, 3))
    x[0, 2] = 7
    assert isobit.sum(x).item() == 7
    assert_same(~on_cpu(np.array([0, 2, 255], "uint8").view(bool)), np.array([True, False, False]))


def test_a_deleter_may_use_the_array_that_let_go():
    host, seen = np.zeros(3), []
    x = isobit.from_dlpack(host)
    weakref.finalize(host, lambda: seen.append(x.tolist()))
    del host
    x[0] = 1
    assert seen == [[1, 0, 0]]


def test_asarray_takes_what_numpy_does():
    records = np.array([(1, 2.5), (3, 4.5)], "i1,f8")
    inputs = [
        array.array("h", [1, 2]),
        np.array([1, 2], ">i4"),
        records["f1"],
        np.float32(2),
        range(3),
    ]
    for each in inputs:
        assert isobit.asarray(each).tolist() == np.asarray(each).tolist()
    assert isobit.asarray([[on_cpu(1), on_cpu(2.5)]]).tolist() == [[1, 2.5]]
    assert isobit.asarray([1.5, 257], dtype=isobit.bfloat16).tolist() == [1.5, 256]


def test_wgpu_is_copied_through_the_host_on_request(wgpu):
    x = isobit.from_dlpack(np.arange(3.0), device=wgpu)
    assert x.device == wgpu
    assert np.from_dlpack(x, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="through the CPU"):
        np.from_dlpack(x)
    with pytest.raises(BufferError, match="copy=False"):
        np.from_dlpack(x, device="cpu", copy=False)


@pytest.fixture
def torch(cuda):
    return pytest.importorskip("torch")


def keep_busy(torch):
    """Queues some milliseconds of work, so that what is not ordered after it comes too early."""
    torch.cuda._sleep(20_000_000)


def test_a_tensor_on_a_side_stream_goes_there_and_back_with_no_copy_and_no_race(torch, cuda):
    side = torch.cuda.Stream()
    square = isobit.ones((4096, 4096), dtype=isobit.float32, device=cuda)
    with torch.cuda.stream(side):
        for turn in range(1, 30):
            tensor = torch.zeros(1 << 20, device="cuda")
            keep_busy(torch)
            tensor += turn
            x = isobit.from_dlpack(tensor, copy=False)
            assert torch.from_dlpack(x).data_ptr() == tensor.data_ptr()

            # Our stream is slow to read the tensor, and PyTorch is quick to reuse what is dropped.
            for _ in range(3):
                square @ square
            doubled = x * 2
            del tensor, x
            torch.full((1 << 20,), -1.0, device="cuda")
            back = torch.from_dlpack(doubled)
            assert back.data_ptr() == torch.from_dlpack(doubled).data_ptr()

            # And the other way around.
            keep_busy(torch)
            extremes = torch.stack(back.aminmax())
            del back, doubled
            isobit.full(1 << 20, -1.0, dtype=isobit.float32, device=cuda)
            assert extremes.tolist() == [2 * turn] * 2


def test_a_tensor_may_be_written_once_it_is_copied(torch, cuda):
    square = isobit.ones((4096, 4096), dtype=isobit.float32, device=cuda)
    for copy in (isobit.asarray, lambda tensor: isobit.from_dlpack(tensor, copy=True)) * 3:
        tensor = torch.ones(1000, device="cuda")
        for _ in range(5):
            square @ square
        x = copy(tensor)
        tensor.zero_()
        assert isobit.sum(x).item() == 1000


def test_add_at_on_tensors_always_gives_the_bits_of_the_cpu(torch):
    values = torch.from_numpy(cancelling(1 << 22))
    places = torch.from_numpy(np.random.default_rng(1).integers(0, 1000, 1 << 22))

    def totals(places, values):
        total = isobit.from_dlpack(torch.zeros(1000, device=values.device))
        isobit.add_at(total, isobit.from_dlpack(places), isobit.from_dlpack(values))
        return torch.from_dlpack(total).cpu().numpy()

    expected = totals(places, values)
    assert np.count_nonzero(expected) == 1000
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(100):
            order = torch.randperm(1 << 22, device="cuda")
            assert_same(totals(places.cuda()[order], values.cuda()[order]), expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_any_view_on_cuda_is_shared(dtype, cuda):
    cupy = pytest.importorskip("cupy")
    host = sample(dtype, (67, 129))
    for view in [*VIEWS[:-1], *(lambda a, n=n: a.ravel()[n:] for n in (1, 2, 3))]:
        theirs, expected = view(cupy.asarray(host)), on_cpu(view(host))
        x = isobit.from_dlpack(theirs, copy=False)
        assert x.device == cuda
        assert cupy.from_dlpack(x, copy=False).data.ptr == theirs.data.ptr
        for call in (isobit.sum, lambda x: x[x != 1], lambda x: x == 1, isobit.unique_values):
            assert_same(call(x), call(expected))
        assert_same(cupy.from_dlpack(x).get(), view(host))


def test_dropped_tensors_are_given_back(torch, cuda):
    cuda.release_pool()
    before = torch.cuda.memory_allocated()
    for _ in range(20):
        isobit.from_dlpack(torch.zeros(100 << 20, dtype=torch.uint8, device="cuda"))
        assert torch.cuda.memory_allocated() - before <= 256 << 20
    cuda.release_pool()
    assert torch.cuda.memory_allocated() == before


def test_bfloat16_and_pinned_tensors(torch):
    tensor = torch.tensor([1.5, 256.0], dtype=torch.bfloat16)
    for each in (tensor, tensor.pin_memory(), tensor.cuda()):
        x = isobit.asarray(each)
        assert (x.dtype, isobit.sum(x).item()) == (isobit.bfloat16, 257.5)
        assert torch.from_dlpack(x).tolist() == [1.5, 256.0]
