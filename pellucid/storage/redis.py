"""The back end that any number of machines can share."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pellucid.schemas.errors import StorageFullError, UnavailableError
from pellucid.storage.backend import Backend, Transaction

PREFIX = "pellucid:"
TIMEOUT_SECONDS = 1.5
_REST_SECONDS = 0.5
"""After a timeout, so that a request that queued behind it does not wait a second time."""

# Redis checks its memory limit at a script's first write only, so that one decides for them all.
_COMMIT = """
local grows, seen = ARGV[1] == '1', tonumber(ARGV[2])
for i = 1, seen do
    if (redis.call('GET', KEYS[1 + i]) or '') ~= ARGV[2 + i] then return 0 end
end
if grows then redis.call('SET', KEYS[1], '') end
redis.call('DEL', KEYS[1])
local at = 3 + seen
for i = 2 + seen, #KEYS do
    local action, value, score = ARGV[at], ARGV[at + 1], ARGV[at + 2]
    if action == 'put' then redis.call('SET', KEYS[i], value)
    elseif action == 'delete' then redis.call('DEL', KEYS[i])
    elseif action == 'add' then redis.call('ZADD', KEYS[i], score, value)
    else redis.call('ZREM', KEYS[i], value) end
    at = at + 3
end
return 1
"""


class RedisBackend(Backend):
    """Values are strings, indexes are sorted sets, and a commit is one script."""

    def __init__(self, url: str) -> None:
        self._client = redis.Redis.from_url(
            url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._silent_until = 0.0
        """When Redis may be tried again; 0 while it answers."""
        self._scout = threading.Lock()

    def now(self) -> float:
        with self._connected() as client:
            seconds, microseconds = client.time()
        return float(seconds + microseconds / 1e6)

    def read(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._connected() as client:
            return client.mget([PREFIX + key for key in keys]) if keys else []

    def members(
        self, index: str, limit: int, offset: int = 0, until: float = math.inf
    ) -> list[str]:
        with self._connected() as client:
            found = client.zrangebyscore(PREFIX + index, -math.inf, until, offset, limit)
        return [member.decode() for member in found]

    def count(self, index: str) -> int:
        with self._connected() as client:
            return int(client.zcard(PREFIX + index))

    def commit(self, transaction: Transaction) -> bool:
        seen, writes = transaction.seen, transaction.writes
        keys = [PREFIX + key for key in ("room", *seen, *(write.key for write in writes))]
        arguments = [int(transaction.grows), len(seen), *(value or b"" for value in seen.values())]
        for write in writes:
            arguments += [write.action, write.value, repr(write.score)]
        with self._connected() as client:
            return bool(client.eval(_COMMIT, len(keys), *keys, *arguments))

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        """While Redis is silent, only one caller at a time waits for it. The rest fail at once,
        which leaves threads free for the requests that do not need it."""
        with ExitStack() as stack:
            if self._silent_until:
                if time.monotonic() < self._silent_until or not self._scout.acquire(blocking=False):
                    raise _unavailable("TimeoutError")
                stack.callback(self._scout.release)
            try:
                yield self._client
            except redis.RedisError as error:
                silent = isinstance(error, redis.TimeoutError)
                self._silent_until = time.monotonic() + _REST_SECONDS if silent else 0
                if isinstance(error, redis.OutOfMemoryError) or "No space left" in str(error):
                    raise StorageFullError(
                        "Redis is full. Delete models, data sets or jobs, or give it more room."
                    ) from error
                raise _unavailable(type(error).__name__) from error
            self._silent_until = 0


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError(f"Redis is not available ({cause}). Try again shortly.")
