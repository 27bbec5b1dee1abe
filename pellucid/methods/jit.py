"""numba's decorators, with this package's settings and with types."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba import config

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """A kernel that is cached on disk and lets other threads run.

    numba would keep a kernel when a file that it inlines has changed. So each state of those files
    has a cache of its own, under NUMBA_CACHE_DIR or else in the user's cache folder.
    """
    kernel: Any = numba.njit(nogil=True, error_model="numpy")(function)
    theirs = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    with suppress(RuntimeError):  # nothing can be written, so every start compiles
        try:
            root = Path(config.CACHE_DIR or Path.home() / ".cache" / "pellucid")
            config.CACHE_DIR = str(root / _digest(_folders(function)))
            config.CACHE_LOCATOR_CLASSES = "UserProvidedCacheLocator"
            kernel.enable_caching()
        finally:
            config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = theirs
    return cast(Function, kernel)


def _folders(function: Callable[..., Any]) -> frozenset[Path]:
    """Where a kernel is written, and the parts that its module imports."""
    names = function.__globals__.values()
    parts = [inspect.unwrap(part) for part in names if type(part).__module__.startswith("numba.")]
    functions = filter(inspect.isfunction, [compiled, function, *parts])
    return frozenset(Path(inspect.getfile(one)).parent for one in functions)


@cache
def _digest(folders: frozenset[Path]) -> str:
    """Of the files in these folders that use this one."""
    texts = [path.read_bytes() for folder in folders for path in folder.glob("*.py")]
    return sha256(b"".join(sorted(t for t in texts if b"methods.jit" in t))).hexdigest()[:16]


def borrowing(function: Function) -> Function:
    """A kernel's inner loop. It may not allocate, and in return counts no references to views."""
    return cast(Function, numba.njit(_nrt=False, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A part of a kernel."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's terms. Callers leave out its first argument."""
    return cast(Callable[..., Any], numba.extending.intrinsic(function))
