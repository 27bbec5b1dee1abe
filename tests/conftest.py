import gc
import json
import os
import signal
from contextlib import nullcontext
from copy import copy

import pytest

from tests.forked import Forked, start_forkserver
from tests.live import ROOT, Process, Redis, Service

# These start servers and take longest, so that none is left to run alone at the end.
FIRST = ("tests/workers", "tests/service", "tests/ui", "tests/storage")

gc.disable()  # collecting imports a million objects, which all stay


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(folder) for folder in FIRST])
    gc.freeze()
    gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _forked_commands(tmp_path_factory):
    def fork(*arguments):
        start_forkserver(folder)
        return Forked(*arguments)

    folder, Process.fork = tmp_path_factory.mktemp("metrics"), staticmethod(fork)


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def redis_url(request, tmp_path_factory):
    """Runs a test on both back ends. For SQLite it is None."""
    is_redis = request.param == "redis"
    with Redis(tmp_path_factory.mktemp("redis")) if is_redis else nullcontext() as server:
        yield server and server.url


@pytest.fixture(scope="session")
def _lasting_service(tmp_path_factory):
    folder, demo = tmp_path_factory.mktemp("shared"), ROOT / "pellucid" / "demo"
    teams = [f"team-{number}" for number in range(200)]
    both = ["explain", "manage"]
    keys = [{"name": f"of-{t}", "team": t, "key": f"secret-{t}", "scopes": both} for t in teams]
    (folder / "keys.json").write_text(json.dumps(keys))
    settings = {"api_keys": "sesame", "keys_file": folder / "keys.json", "api_processes": 2}
    settings |= {"preload_models": demo / "iris.onnx", "preload_datasets": demo / "iris.csv"}
    settings |= {"allowed_locations": demo.as_uri(), "worker_processes": 2}
    with Service(folder, **settings) as service:

        def new_team():
            (own := copy(service)).team = teams.pop()
            own.key = f"secret-{own.team}"
            return own

        service.new_team, worker = new_team, service.role_pid("worker")
        yield service, worker
        os.kill(worker, signal.SIGCONT)


@pytest.fixture(scope="module")
def shared_service(_lasting_service):
    """One `pellucid serve` for every test that needs no settings of its own. Never stop it.

    Its default team has the Iris model and data set. `new_team()` gives the same service with the
    key of a team that has nothing yet.
    """
    service, worker = _lasting_service
    os.kill(worker, signal.SIGCONT)
    yield service
    os.kill(worker, signal.SIGSTOP)  # or it would poll its queue through all the other files


@pytest.fixture(scope="module")
def team(shared_service):
    """The shared service, as a team that this test file has to itself."""
    return shared_service.new_team()
