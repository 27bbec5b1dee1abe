"""numba's decorators, with this package's settings and with types."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """A kernel that is cached on disk and lets other threads run."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def borrowing(function: Function) -> Function:
    """A kernel's inner loop. It may not allocate, and in return counts no references to views."""
    return cast(Function, numba.njit(_nrt=False, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A part of a kernel."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's terms. Callers leave out its first argument."""
    return cast(Callable[..., Any], numba.extending.intrinsic(function))
