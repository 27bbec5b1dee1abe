import gc
import json
import os
from collections import defaultdict
from contextlib import nullcontext
from copy import copy

import pytest

from tests.forked import Forked, compile_in_turns, start_forkserver
from tests.live import ROOT, Process, Redis, Service

collect_ignore = ["forked_imports.py"]

# The files that use one of these fixtures go to one process, so that its server starts once.
SERVERS = ("new_tab", "shared_service", "make_core")
# These start servers and take longest, so that none is left to run alone at the end.
FIRST = (*SERVERS, "tests/workers", "tests/service", "tests/ui", "tests/storage")

gc.disable()  # collecting imports a million objects, which all stay


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    used = defaultdict(set)
    for item in items:
        used[item.path].update(item.fixturenames)
    groups = {
        path: next(filter(names.__contains__, SERVERS), path.relative_to(ROOT).as_posix())
        for path, names in used.items()
    }
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups[item.path]))
    items.sort(key=lambda item: [not groups[item.path].startswith(first) for first in FIRST])


def pytest_collection_finish():
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):
        compile_in_turns(int(worker.removeprefix("gw")))
    gc.freeze()
    gc.set_threshold(20_000)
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
def shared_service(tmp_path_factory):
    """One `pellucid serve` for every test that needs no settings of its own. Never stop it.

    Its default team has the Iris model and data set. `new_team()` gives the same service with the
    key of a team that has nothing yet.
    """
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

        service.new_team = new_team
        yield service


@pytest.fixture(scope="module")
def team(shared_service):
    """The shared service, as a team that this test file has to itself."""
    return shared_service.new_team()
