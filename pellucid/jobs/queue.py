"""The Celery app, and the queue through which workers are woken.

A message says only "there is work". The worker that gets it claims the most deserving step from
storage, so a message that is lost, late or delivered twice does no harm.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import quote

from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport import sqlalchemy as sql_transport
from redis import RedisError
from sqlalchemy.exc import SQLAlchemyError

from pellucid.schemas.errors import UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.storage.redis import PREFIX, TIMEOUT_SECONDS, url_options

QUEUE = f"{PREFIX}queue"
"""In Redis, a list with an entry for each step that waits, up to `MOST_CALLS` for one job."""
TASK = "pellucid.work"
MOST_CALLS = 8
"""A worker that finds a job with more free steps than this carries on without a message."""

_POLL_SECONDS = 0.025
_PRUNE = """
PRAGMA journal_mode = WAL;
CREATE TRIGGER IF NOT EXISTS prune AFTER UPDATE OF visible ON kombu_message
BEGIN DELETE FROM kombu_message WHERE id = new.id; END;
"""


class SqliteTransport(sql_transport.Transport):  # type: ignore[misc]
    """Waits with a bare query, because kombu's own costs an idle worker 3% of a core."""

    @cached_property
    def _database(self) -> sqlite3.Connection:
        return sqlite3.connect(self.client.hostname.removeprefix("sqlite:///"))

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        """Celery looks for a signal only between these calls, so each is short."""
        if self._database.execute("SELECT 1 FROM kombu_message WHERE visible LIMIT 1").fetchall():
            super().drain_events(connection, timeout=0)
        else:
            time.sleep(_POLL_SECONDS)
            raise TimeoutError


class Queue:
    """Making one connects to nothing, so it can be made before a fork."""

    def __init__(self, settings: Settings) -> None:
        self._file = None if settings.redis_url else settings.data_dir.resolve() / "queue.sqlite"
        self.app = Celery("pellucid", set_as_current=False)
        self.app.conf.update(
            task_default_queue=QUEUE,
            task_serializer="json",
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
            # Leases redeliver. Celery's late acknowledgement runs long tasks twice at once, and
            # ends the worker when Redis restarts.
            task_acks_late=False,
            worker_enable_remote_control=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
        )
        self.app.conf.update(self._broker(settings))

    def create(self) -> None:
        """Make SQLite's tables, which kombu's first users would race for, and keep them small."""
        if self._file:
            with self._connected() as connection:
                connection.default_channel.queue_declare(QUEUE)
            with closing(sqlite3.connect(self._file)) as connection:
                connection.executescript(_PRUNE)

    def call(self, steps: int) -> None:
        """Call for workers to take the free steps of one job."""
        with self._connected() as connection:
            for _ in range(min(steps, MOST_CALLS)):
                self.app.send_task(
                    TASK, connection=connection, declare=[], exchange="", routing_key=QUEUE
                )

    def depth(self) -> int:
        """The calls that no worker has taken yet."""
        with self._connected() as connection:
            return int(connection.default_channel.queue_declare(QUEUE).message_count)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        with self.app.pool.acquire(block=True) as connection:
            try:
                yield connection
            except (OperationalError, RedisError, SQLAlchemyError) as error:
                connection.collect()  # after a failover it would stay with the replica
                cause = type(error).__name__
                raise UnavailableError(f"The queue is not available ({cause}).") from error

    def _broker(self, settings: Settings) -> dict[str, object]:
        if settings.redis_url is None:
            return {
                "broker_url": f"sqlite:///{self._file}",
                "broker_transport": f"{__name__}:SqliteTransport",
                # At its prefetch limit, a worker that polls stalls for two seconds.
                "worker_prefetch_multiplier": 0,
            }
        # kombu would take the URL's options for its own, so it gets only the address.
        url = settings.redis_url.get_secret_value()
        options = url_options(str(url))
        user, password = (quote(options.get(key, ""), safe="") for key in ("username", "password"))
        address = f"{url.host}:{url.port}/{options.get('db', 0)}"
        return {
            "broker_url": f"{url.scheme}://{user}:{password}@{address}",
            "broker_use_ssl": {k: v for k, v in options.items() if k.startswith("ssl_")},
            "broker_transport_options": {
                "max_retries": 0,
                "socket_timeout": TIMEOUT_SECONDS,
                "socket_connect_timeout": TIMEOUT_SECONDS,
                "socket_keepalive": True,
                "ack_emulation": False,
                "priority_steps": [0],
            },
            "worker_disable_prefetch": True,
            "worker_prefetch_multiplier": 1,
        }
