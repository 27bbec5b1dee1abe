"""numba's decorators, with this package's settings and with types."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])


class _InstalledLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        """numba's own check rules out a folder that cannot be written to."""


class _InstalledFiles(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_InstalledLocator,)


class _InstalledCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _InstalledFiles


class _Cache(caching.NullCache):  # type: ignore[misc]
    """numba's cache, which also reads the kernels that came with a read-only installation.

    Those fit one kind of CPU. On another, kernels are compiled and saved where numba may write.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._installed, self._writable = _InstalledCache(function), caching.NullCache()
        with suppress(RuntimeError):  # there is no such place
            self._writable = caching.FunctionCache(function)

    def load_overload(self, *key: Any) -> Any:
        with suppress(PermissionError):  # another user compiled them
            return self._writable.load_overload(*key) or self._installed.load_overload(*key)

    def save_overload(self, *entry: Any) -> None:
        self._writable.save_overload(*entry)


def compiled(function: Function) -> Function:
    """A kernel that is cached on disk and lets other threads run."""
    kernel: Any = numba.njit(nogil=True, error_model="numpy")(function)
    kernel._cache = _Cache(function)
    return cast(Function, kernel)


def borrowing(function: Function) -> Function:
    """A kernel's inner loop. It may not allocate, and in return counts no references to views."""
    return cast(Function, numba.njit(_nrt=False, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A part of a kernel."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's terms. Callers leave out its first argument."""
    return cast(Callable[..., Any], numba.extending.intrinsic(function))
