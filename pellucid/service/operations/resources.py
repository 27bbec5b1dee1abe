"""What a request in flight may take: a thread, and a part of the machine's memory and disk."""

import os
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from pathlib import Path

from pellucid.schemas.errors import BusyError
from pellucid.schemas.settings import Settings, variable

MEMORY, DISK = "request_memory_bytes", "request_disk_bytes"

_FREE_BYTES = 1 << 20
"""Of each. So a small request is never refused; the number of threads bounds their sum."""
_QUICK_WORK, _QUICK_NUMBERS = 3_000_000, 10_000
_BYTES_PER_NUMBER, _BYTES_PER_ROW = 32, 600

_lock = threading.Lock()
_taken = Counter[str]()


class NeedsThread(BaseException):
    """Ends a request's first try, on the event loop. It starts again in a thread."""


class Share(ExitStack):
    """What one request holds, until it is closed."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.on_loop = False
        self._settings = settings
        self._wanted: dict[str, int] = {}

    def take(self, setting: str, amount: int) -> None:
        """Add to its part of a budget, or refuse. One that wants all of a budget runs alone."""
        before = self._wanted.get(setting, 0)
        self._wanted[setting] = after = before + amount
        if after <= _FREE_BYTES:
            return
        limit = getattr(self._settings, setting)
        more = min(after - _FREE_BYTES, limit) - min(max(before - _FREE_BYTES, 0), limit)
        if not _book(setting, more, limit):
            raise BusyError(
                f"Other requests leave no room for this one ({variable(setting)}). Try again.",
                setting=variable(setting),
                limit=limit,
            )
        self.callback(_book, setting, -more, limit)


current = ContextVar[Share | None]("share", default=None)


def needs_thread() -> None:
    """Call this before anything that may take over a millisecond, and before any side effect."""
    if (share := current.get()) and share.on_loop:
        raise NeedsThread


def needs_memory(amount: int) -> None:
    if share := current.get():
        share.take(MEMORY, amount)


def needs_memory_for_model(size: int) -> None:
    """Before its bytes are read. It is held whole, and copied as it is checked."""
    needs_memory(6 * size)


def needs_memory_for_table(size: int) -> None:
    """It is read a batch at a time, but a small file may hold a large table."""
    needs_memory(min((32 << 20) + 100 * size, 400 << 20))


def needs_disk(amount: int) -> None:
    if share := current.get():
        share.take(DISK, amount)


def admit(settings: Settings, rows: int, work: int, numbers: int, advice: str) -> None:
    """Let a synchronous request do `work` multiply-adds and reply with `numbers`, or refuse it."""
    if work > _QUICK_WORK or numbers > _QUICK_NUMBERS:
        needs_thread()
    settings.enforce("max_fcp_work", work, "The request needs {} multiply-adds", advice)
    settings.enforce("max_reply_numbers", numbers, "The reply would hold {} numbers", advice)
    needs_memory(numbers * _BYTES_PER_NUMBER + rows * _BYTES_PER_ROW)


def _book(setting: str, amount: int, limit: int) -> bool:
    """Each process shows its total as the size of a sparse file, which a crash cannot lock."""
    folder = Path(tempfile.gettempdir(), setting)
    folder.mkdir(exist_ok=True)
    with _lock, (folder / str(os.getpid())).open("ab") as own:
        own.truncate(_taken[setting] + amount)
        if amount > 0 and sum(map(_held, folder.iterdir())) > limit:
            own.truncate(_taken[setting])
            return False
        _taken[setting] += amount
        return True


def _held(file: Path) -> int:
    with suppress(ProcessLookupError):
        os.kill(int(file.name), 0)
        return file.stat().st_size
    return 0
