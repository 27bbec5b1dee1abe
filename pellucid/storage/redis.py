"""The back end that any number of machines can share."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from pellucid.errors import OptionError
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
_TOTAL = """
local scored, total = redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES'), 0
for i = 2, #scored, 2 do total = total + scored[i] end
return total
"""
_OPTIONS = {"db", "username", "password", "client_name", "protocol", "max_connections"}
_OPTIONS |= {"socket_timeout", "socket_connect_timeout", "socket_keepalive", "retry_on_timeout"}
_OPTIONS |= {"health_check_interval", "connection_class", "host", "port"}
_TLS_OPTIONS = {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}
_TLS_CHECKS = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}


def url_options(url: str) -> dict[str, Any]:
    """All that a Redis URL says, for storage and for the queue alike."""
    checks = _TLS_CHECKS if url.startswith("rediss:") else {}
    try:
        options: dict[str, Any] = checks | parse_url(url)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise OptionError(f"PELLUCID_REDIS_URL: {error}") from None
    for name, value in options.items():
        if value != checks.get(name, value):
            raise OptionError(
                f"PELLUCID_REDIS_URL may not change '{name}': the server's certificate is always "
                "checked. Name a private authority's with the option 'ssl_ca_certs'."
            )
        if not (name in _OPTIONS or name in checks or (checks and name in _TLS_OPTIONS)):
            raise OptionError(f"PELLUCID_REDIS_URL has the option '{name}', which is not known.")
    return options


class RedisBackend(Backend):
    """Values are strings, indexes are sorted sets, and a commit is one script."""

    def __init__(self, url: str) -> None:
        waits: Any = dict.fromkeys(["socket_timeout", "socket_connect_timeout"], TIMEOUT_SECONDS)
        pool = redis.ConnectionPool(**waits | url_options(url), retry=Retry(NoBackoff(), 0))
        self._client = redis.Redis(connection_pool=pool)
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

    def total(self, index: str) -> float:
        with self._connected() as client:
            return float(client.eval(_TOTAL, 1, PREFIX + index))

    def room(self) -> float:
        with self._connected() as client, suppress(redis.ResponseError):  # a host may forbid INFO
            if (memory := client.info("memory")).get("maxmemory"):
                return float(memory["maxmemory"] - memory["used_memory"])
        return math.inf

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
                # Redis 6.2 wraps what goes wrong in a script, so that only the text tells.
                if "read only replica" in str(error):  # after a failover; the name has moved on
                    self._client.connection_pool.disconnect(inuse_connections=False)
                    raise _unavailable("it is a read-only replica") from error
                if "'maxmemory'" in str(error) or "No space left" in str(error):
                    raise StorageFullError(
                        "Redis is full. Delete models, data sets or jobs, or give it more room."
                    ) from error
                raise _unavailable(type(error).__name__) from error
            self._silent_until = 0


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError(f"Redis is not available ({cause}). Try again shortly.")
