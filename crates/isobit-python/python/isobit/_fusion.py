"""Tracing a Python function into one kernel."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from . import _native
from ._native import Elements

if TYPE_CHECKING:
    from ._array import Array

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result", bound="Array | tuple[Array, ...]")


def fuse(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A decorator that runs a function of elementwise steps as one kernel, with the same bits.

    The function may use operators, elementwise functions, `where` and `astype`, and gives an array
    or a tuple of them. It is called each time, on stand-ins for the arrays among its arguments, so
    its loops are unrolled and it cannot read an element. Other numbers and sizes need no new kernel.
    A step on other arrays alone, such as those in a list, runs at once as a kernel of its own.

    >>> @isobit.fuse
    ... def logistic(x, scale):
    ...     return 1 / (1 + isobit.exp(-scale * x))
    >>> logistic(isobit.zeros(2), 3.0).tolist()
    [0.5, 0.5]
    """

    @functools.wraps(function)
    def fused(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        arrays: list[Any] = [x for x in (*args, *kwargs.values()) if isinstance(x, Elements)]
        # Inside another fused function, its steps join that one's.
        if not arrays or any(x._step is not None for x in arrays):
            return function(*args, **kwargs)

        stand_ins = _native.trace(arrays)
        remaining = iter(stand_ins)

        def traced(x: object) -> Any:
            return next(remaining) if isinstance(x, Elements) else x

        result: Any = function(*map(traced, args), **{k: traced(x) for k, x in kwargs.items()})
        if any(x._step != place for place, x in enumerate(stand_ins)):
            raise TypeError("a fused function cannot write to its arguments: use `x = x + 1`")
        if not isinstance(cast(object, result), tuple | Elements):
            raise TypeError(f"a fused function gives an array or a tuple of them, not {result!r}")
        if not isinstance(result, tuple):
            return cast(Result, _native.run_traced(stand_ins[0], [result])[0])
        results = _native.run_traced(stand_ins[0], result)
        return cast(Result, getattr(result, "_make", tuple)(results))

    return fused
