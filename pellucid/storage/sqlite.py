"""The back end that needs no set-up: one file, for the processes of one machine."""

import math
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pellucid.schemas.errors import StorageFullError, UnavailableError
from pellucid.storage.backend import Backend, Transaction

_BUSY_SECONDS = 10
_RESERVE_BYTES = 8 << 20
"""New content leaves this much of the disk, because even deleting takes room in SQLite's log."""
_SHRINK_STEPS = 32
_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS members (
    key TEXT, member TEXT, score REAL NOT NULL, PRIMARY KEY (key, member)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS members_by_score ON members (key, score);
"""
_PRAGMAS = """
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA wal_autocheckpoint = 128;
PRAGMA journal_size_limit = 4194304;
"""
_WRITES = {
    "put": "INSERT OR REPLACE INTO entries VALUES (:key, :value)",
    "delete": "DELETE FROM entries WHERE key = :key",
    "add": "INSERT OR REPLACE INTO members VALUES (:key, :value, :score)",
    "remove": "DELETE FROM members WHERE key = :key AND member = :value",
}


class SqliteBackend(Backend):
    """SQLite's locks do not survive a fork, so a process that will fork must not use this."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[sqlite3.Connection] = []

    def create(self) -> None:
        """Make the file and its tables, if they are not there."""
        with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master LIMIT 2, 1").fetchall():
                connection.executescript(_SCHEMA)

    def now(self) -> float:
        return time.time()

    def read(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._connected() as connection:
            return [_value(connection, key) for key in keys]

    def members(
        self, index: str, limit: int, offset: int = 0, until: float = math.inf
    ) -> list[str]:
        query = (
            "SELECT member FROM members WHERE key = ? AND score <= ? "
            "ORDER BY score, member LIMIT ? OFFSET ?"
        )
        with self._connected() as connection:
            return [row[0] for row in connection.execute(query, (index, until, limit, offset))]

    def count(self, index: str) -> int:
        with self._connected() as connection:
            [(size,)] = connection.execute("SELECT count(*) FROM members WHERE key = ?", (index,))
        return int(size)

    def total(self, index: str) -> float:
        with self._connected() as connection:
            query = "SELECT total(score) FROM members WHERE key = ?"
            return float(connection.execute(query, (index,)).fetchall()[0][0])

    def room(self) -> float:
        return shutil.disk_usage(self._path.parent).free - _RESERVE_BYTES

    def check(self) -> None:
        self.read(["nothing"])

    def commit(self, transaction: Transaction) -> bool:
        if transaction.grows and self.room() < 0:
            raise _full()
        with self._connected() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            if any(_value(connection, key) != seen for key, seen in transaction.seen.items()):
                return False
            for write in transaction.writes:
                connection.execute(_WRITES[write.action], write._asdict())
        return True

    def shrink(self) -> None:
        """In steps that need little room. The log is emptied, for it has what pages held before."""
        with self._connected() as connection:
            for _ in range(_SHRINK_STEPS):
                if connection.execute("PRAGMA freelist_count").fetchall() == [(0,)]:
                    break
                connection.executescript("PRAGMA incremental_vacuum(128); PRAGMA wal_checkpoint;")
            if self._path.with_name(f"{self._path.name}-wal").stat().st_size:
                connection.executescript("PRAGMA wal_checkpoint(TRUNCATE);")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._take()
            try:
                yield connection
            finally:
                self._idle.append(connection)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                raise _full() from error
            raise UnavailableError(f"SQLite is not available ({error}). Try again.") from error

    def _take(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            connection = sqlite3.connect(
                self._path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            connection.executescript(_PRAGMAS)
            return connection


def _full() -> StorageFullError:
    return StorageFullError(
        "The disk of the data folder is full or cannot be written. "
        "Delete models, data sets or jobs, or free some space."
    )


def _value(connection: sqlite3.Connection, key: str) -> bytes | None:
    rows = connection.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchall()
    return rows[0][0] if rows else None
