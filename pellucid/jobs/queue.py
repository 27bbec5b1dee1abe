"""The Celery app, and the queue through which workers are woken.

A message says only "there is work". The worker that gets it claims the most deserving step from
storage, so a message that is lost, late or delivered twice does no harm.
"""

import sqlite3
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport import sqlalchemy as sql_transport
from redis import RedisError
from sqlalchemy.exc import SQLAlchemyError

from pellucid.schemas.errors import UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.storage.redis import PREFIX

QUEUE = f"{PREFIX}queue"
"""In Redis, a list with an entry for each step that waits, up to `MOST_CALLS` for one job."""
TASK = "pellucid.work"
MOST_CALLS = 8
"""A worker that finds a job with more free steps than this carries on without a message."""

_PRUNE = """
PRAGMA journal_mode = WAL;
CREATE TRIGGER IF NOT EXISTS prune AFTER UPDATE OF visible ON kombu_message
BEGIN DELETE FROM kombu_message WHERE id = new.id; END;
"""


class SqliteTransport(sql_transport.Transport):  # type: ignore[misc]
    polling_interval = 0.05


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
            with self._channel() as channel:
                channel.queue_declare(QUEUE)
            with closing(sqlite3.connect(self._file)) as connection:
                connection.executescript(_PRUNE)

    def call(self, steps: int) -> None:
        """Call for workers to take the free steps of one job."""
        with _translated():
            for _ in range(min(steps, MOST_CALLS)):
                self.app.send_task(TASK, declare=[], exchange="", routing_key=QUEUE)

    def depth(self) -> int:
        """The calls that no worker has taken yet."""
        with self._channel() as channel:
            return int(channel.queue_declare(QUEUE).message_count)

    @contextmanager
    def _channel(self) -> Iterator[Any]:
        with _translated(), self.app.pool.acquire(block=True) as connection:
            yield connection.default_channel

    def _broker(self, settings: Settings) -> dict[str, object]:
        if settings.redis_url is None:
            return {
                "broker_url": f"sqlite:///{self._file}",
                "broker_transport": f"{__name__}:SqliteTransport",
                # At its prefetch limit, a worker that polls stalls for two seconds.
                "worker_prefetch_multiplier": 0,
            }
        url = settings.redis_url.get_secret_value()
        return {
            "broker_url": str(url),
            "broker_use_ssl": url.scheme == "rediss" and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
            "broker_transport_options": {
                "max_retries": 0,
                "socket_timeout": 1.5,
                "socket_connect_timeout": 1.5,
                "socket_keepalive": True,
                "ack_emulation": False,
                "priority_steps": [0],
            },
            "worker_disable_prefetch": True,
            "worker_prefetch_multiplier": 1,
        }


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (OperationalError, RedisError, SQLAlchemyError) as error:
        raise UnavailableError(f"The queue is not available ({type(error).__name__}).") from error
