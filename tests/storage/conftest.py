import secrets

import pytest

from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from tests import s3 as s3_module
from tests.live import Redis


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not s3_module.INSTALLED:
        pytest.skip("SeaweedFS is not installed")
    with s3_module.S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis(redis_server):
    redis_server.client.flushall()
    return redis_server


@pytest.fixture(params=["sqlite", "redis", "redis+s3"])
def make_core(request, tmp_path):
    """Makes the service's core with some settings, on each kind of storage."""
    places = {"data_dir": tmp_path}
    if "redis" in request.param:
        places["redis_url"] = request.getfixturevalue("redis").url
    if "s3" in request.param:
        places["blob_url"] = f"{request.getfixturevalue('s3').url}/{secrets.token_hex(4)}"

    def make(**settings):
        core = Core(Settings(**places, **settings))
        core.prepare()
        return core

    return make


@pytest.fixture
def core(make_core):
    return make_core()
