from contextlib import nullcontext

import pytest

from tests.live import Redis


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def redis_url(request, tmp_path_factory):
    """Runs a test on both back ends. For SQLite it is None."""
    is_redis = request.param == "redis"
    with Redis(tmp_path_factory.mktemp("redis")) if is_redis else nullcontext() as server:
        yield server and server.url
