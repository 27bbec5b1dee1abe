"""Runs the API under gunicorn."""

import os
import socket
from contextlib import suppress
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from pellucid.demo import invitation
from pellucid.errors import OptionError, PellucidError
from pellucid.schemas.settings import Settings
from pellucid.service.app import create_app
from pellucid.service.http.access import Access
from pellucid.service.http.envelope import Gateway
from pellucid.service.operations.core import Core
from pellucid.service.operations.preload import models_to_preload
from pellucid.service.processes.keep_alive import seating


def bind(settings: Settings) -> socket.socket:
    """Take the address early, to fail early. Connections are refused until gunicorn listens."""
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, kind, _, _, address = min(found)  # IPv4 first
        Access(settings).check_address(str(address[0]))
        listener = socket.socket(family, kind)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        where = f"{settings.host}:{settings.port}"
        raise OptionError(f"Cannot listen on {where}: {error.strerror}.") from None
    return listener


def run_api(settings: Settings, listener: socket.socket, demo: bool) -> None:
    """Serve until SIGTERM or SIGINT. With `demo`, print some commands to try."""
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    core = Core(settings)
    preloaded = [str(metadata.name) for _, metadata in models_to_preload(settings)]

    def start_process(_: object) -> None:
        with suppress(PellucidError):  # deleted since, or storage is away
            for name in preloaded[: settings.model_cache_size]:
                core.networks.load(name)
        core.start_chores()

    def announce(_: object) -> None:
        print(f"Pellucid is ready at {url} (API docs: {url}/docs)", flush=True)
        if demo:
            print(invitation(url, bool(settings.api_keys or settings.explain_keys)), flush=True)

    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": settings.api_processes,
        "worker_class": "pellucid.service.processes.keep_alive.KeepAliveWorker",
        "pre_fork": seating(settings.api_processes),
        "threads": settings.api_threads,
        "keepalive": 75,  # longer than a proxy's, so that the proxy is the one to close
        "timeout": 120,
        "graceful_timeout": int(settings.drain_seconds) + 1,
        "worker_tmp_dir": os.environ["PROMETHEUS_MULTIPROC_DIR"],
        "control_socket_disable": True,
        "logger_class": _Logger,
        "post_worker_init": start_process,
        "when_ready": announce,
    }
    _Gunicorn(create_app(core), options).run()


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True

    def warning(self, message: str, *args: object, **kwargs: object) -> None:
        # The rest of this one quotes the request, which may hold a key.
        super().warning("Invalid request" if "Invalid request" in message else message % args)


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Gateway, options: dict[str, Any]) -> None:
        self._app, self._options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Gateway:
        return self._app
