"""Getting at a file's bytes, within the limit on its size."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from pellucid.errors import DataError, LimitError
from pellucid.tables.arrow import BATCH_BYTES
from pellucid.tables.spool import needing_room


class Allowance:
    """How many bytes a table may have, once decompressed."""

    def __init__(self, limit: int | None) -> None:
        self.limit, self._spent = limit or sys.maxsize, 0

    def check(self, size: int) -> None:
        if self._spent + size > self.limit:
            raise LimitError(
                f"The data is larger than the limit of {self.limit:,} bytes, once decompressed.",
                limit=self.limit,
            )

    def spend(self, size: int) -> None:
        self.check(size)
        self._spent += size


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise DataError(f"The file '{path}' cannot be read: {error.strerror}.") from None
    with file:
        yield file


@contextmanager
def copied(stream: IO[bytes], allowance: Allowance | None = None) -> Iterator[IO[bytes]]:
    """What a pipe or a decompressor gives, as a file that can be read in any order."""
    with SpooledTemporaryFile(BATCH_BYTES) as file:
        while piece := stream.read(BATCH_BYTES):
            if allowance:
                allowance.check(file.tell() + len(piece))
            with needing_room():
                file.write(piece)
                file.flush()
        file.seek(0)
        yield file
