"""Runs the API under gunicorn."""

import os
import resource
import signal
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from pellucid.demo import invitation
from pellucid.errors import OptionError, PellucidError
from pellucid.schemas.settings import Settings
from pellucid.service import kserve
from pellucid.service.http.access import Access
from pellucid.service.http.app import create_app
from pellucid.service.http.intake import Intake
from pellucid.service.http.keys import Keys
from pellucid.service.operations.core import Core
from pellucid.service.operations.preload import models_to_preload
from pellucid.service.processes.kernels import compile_beside_requests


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
    app = create_app(core, kserve.BLUEPRINTS)
    # Each connection takes a file descriptor, and the usual soft limit is only 1,024.
    with suppress(ValueError):  # macOS refuses its own hard limit
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2
        )
    preloaded = [str(metadata.name) for _, metadata in models_to_preload(settings)]

    def start_process(worker: Any) -> None:
        for name in preloaded[: settings.model_cache_size]:
            with suppress(PellucidError):  # skipped, deleted since, or storage is away
                core.networks.load(core.store, name)
        # Starting to serve cuts the backlog to 100, past which a client waits a second to connect.
        worker.loop.call_later(0.2, worker.sockets[0].listen, worker.cfg.backlog)
        core.start_chores()
        compile_beside_requests()
        threading.Thread(target=_quit_when_drained, args=(worker, app), daemon=True).start()

    def announce(_: object) -> None:
        print(f"Pellucid is ready at {url} (API docs: {url}/docs)", flush=True)
        if demo:
            print(invitation(url, Keys(settings).required), flush=True)

    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": settings.api_processes,
        "worker_class": "asgi",  # its event loop waits for slow clients; see `Intake`
        "asgi_lifespan": "off",
        "keepalive": 75,  # longer than a proxy's, so that the proxy is the one to close
        "timeout": 120,
        "graceful_timeout": int(settings.drain_seconds) + 1,
        "worker_tmp_dir": os.environ["PROMETHEUS_MULTIPROC_DIR"],
        "control_socket_disable": True,
        "logger_class": _Logger,
        "post_worker_init": start_process,
        "worker_exit": lambda _, __: core.tracer.flush() if core.tracer else None,
        "when_ready": announce,
    }
    _Gunicorn(app, options).run()


def _quit_when_drained(worker: Any, app: Intake) -> None:
    """After SIGTERM, wait for requests only; gunicorn would wait for idle connections too."""
    quiet = 0
    while quiet < 2:
        time.sleep(0.5)
        quiet = 0 if worker.alive or app.in_flight else quiet + 1
    os.kill(os.getpid(), signal.SIGQUIT)


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Intake, options: dict[str, Any]) -> None:
        self._app, self._options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Intake:
        return self._app
