"""The sweep's family of groups, in NumPy and in eager PyTorch.

Where a library lacks an operation, this is the composition that its users write.
"""

from collections.abc import Callable
from typing import Any

Operation = Callable[[Any, Any, Any, int], Any]
# Entry `i` of a sparse matrix is in column `i` times this, modulo the number of entries.
SCATTER = 1_000_003


def sparse_product(build: Callable[[Any, Any], Any]) -> Operation:
    """The product of the matrix that `build` makes at the first call, with a copy of its values."""
    kept: list[Any] = []

    def product(a: Any, b: Any, axis: None, count: int) -> Any:
        if not kept:
            kept.extend([build(a, b), a * 1])
        return kept[0] @ kept[1]

    return product


def in_numpy(np: Any) -> dict[str, Operation]:
    from scipy import sparse

    def at(function: Any) -> Operation:
        return lambda a, b, axis, count: function.at(np.zeros((count, *a.shape[1:]), a.dtype), b, a)

    def numbers(offsets: Any) -> Any:
        return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))

    def argmin(a: Any, b: Any, axis: None, count: int) -> Any:
        is_least = a == np.repeat(np.minimum.reduceat(a, b[:-1]), np.diff(b))
        return np.minimum.reduceat(np.where(is_least, np.arange(len(a)), len(a)), b[:-1]) - b[:-1]

    def cumsum(a: Any, b: Any, axis: None, count: int) -> Any:
        sums = a.cumsum()
        return sums - np.repeat(sums[b[:-1]] - a[b[:-1]], np.diff(b))

    def matrix(a: Any, b: Any) -> Any:
        columns = np.arange(len(a)) * SCATTER % len(a)
        return sparse.csr_array((a.copy(), columns, b), (len(b) - 1, len(a))).sorted_indices()

    return {
        "add-at": at(np.add),
        "min-at": at(np.minimum),
        "max-at": at(np.maximum),
        "bincount-weighted": lambda a, b, axis, count: np.bincount(b, a),
        "histogram-weighted": lambda a, b, axis, count: np.histogram(a, b, weights=a),
        "segment-sum": lambda a, b, axis, count: np.add.reduceat(a, b[:-1]),
        "segment-mean": lambda a, b, axis, count: np.add.reduceat(a, b[:-1]).T / np.diff(b),
        "segment-max": lambda a, b, axis, count: np.maximum.reduceat(a, b[:-1]),
        "segment-argmin": argmin,
        "segment-cumsum": cumsum,
        "segment-sort": lambda a, b, axis, count: a[np.lexsort((a, numbers(b)))],
        "group-sum": lambda a, b, axis, count: np.bincount(np.unique_inverse(b)[1], a),
        "lexsort": lambda a, b, axis, count: np.lexsort((a, b)),
        "sparse-matmul": sparse_product(matrix),
        "kth": lambda a, b, axis, count: np.partition(a, count - 1, axis).take(count - 1, axis),
        "median": lambda a, b, axis, count: np.median(a, axis),
        "quantile": lambda a, b, axis, count: np.quantile(a, 0.9, axis),
    }


def in_pytorch(torch: Any) -> dict[str, Operation]:
    def zeros(a: Any, count: int) -> Any:
        return a.new_zeros((count, *a.shape[1:]))

    def at(how: str) -> Operation:
        def reduce(a: Any, b: Any, axis: None, count: int) -> Any:
            indices = b.reshape(-1, *[1] * (a.ndim - 1)).expand_as(a)
            return zeros(a, count).scatter_reduce_(0, indices, a, how)

        return reduce

    def by_segment(how: str) -> Operation:
        return lambda a, b, axis, count: torch.segment_reduce(a, how, offsets=b)

    def numbers(a: Any, offsets: Any) -> Any:
        return torch.repeat_interleave(offsets.diff(), output_size=len(a))

    def lexsort(a: Any, b: Any) -> Any:
        order = a.argsort(stable=True)
        return order[b[order].argsort(stable=True)]

    def argmin(a: Any, b: Any, axis: None, count: int) -> Any:
        owners = numbers(a, b)
        is_least = a == torch.segment_reduce(a, "min", offsets=b)[owners]
        places = torch.where(is_least, torch.arange(len(a), device=a.device), len(a))
        return b[1:].scatter_reduce(0, owners, places, "amin") - b[:-1]

    def cumsum(a: Any, b: Any, axis: None, count: int) -> Any:
        sums = a.cumsum(0)
        return sums - (sums[b[:-1]] - a[b[:-1]])[numbers(a, b)]

    def group_sum(a: Any, b: Any, axis: None, count: int) -> Any:
        keys, inverse = b.unique(return_inverse=True)
        return zeros(a, len(keys)).index_add_(0, inverse, a)

    def histogram(a: Any, b: Any, axis: None, count: int) -> Any:
        return zeros(a, count + 2).index_add_(0, torch.bucketize(a, b), a)

    def matrix(a: Any, b: Any) -> Any:
        columns = torch.arange(len(a), device=a.device) * SCATTER % len(a)
        columns = columns[lexsort(columns, numbers(a, b))]
        return torch.sparse_csr_tensor(b.int(), columns.int(), a * 1, (len(b) - 1, len(a)))

    return {
        "add-at": lambda a, b, axis, count: zeros(a, count).index_add_(0, b, a),
        "min-at": at("amin"),
        "max-at": at("amax"),
        "bincount-weighted": lambda a, b, axis, count: b.bincount(a),
        "histogram-weighted": histogram,
        "segment-sum": by_segment("sum"),
        "segment-mean": by_segment("mean"),
        "segment-max": by_segment("max"),
        "segment-argmin": argmin,
        "segment-cumsum": cumsum,
        "segment-sort": lambda a, b, axis, count: a[lexsort(a, numbers(a, b))],
        "group-sum": group_sum,
        "lexsort": lambda a, b, axis, count: lexsort(a, b),
        "sparse-matmul": sparse_product(matrix),
        "kth": lambda a, b, axis, count: a.kthvalue(count, axis),
        "median": lambda a, b, axis, count: a.median() if axis is None else a.median(axis),
        "quantile": lambda a, b, axis, count: a.quantile(0.9, axis),
    }
