"""A service with nothing configured."""

import signal

import pytest

from pellucid.errors import OptionError
from pellucid.schemas.settings import Settings
from pellucid.service.processes.api import bind
from tests import nets
from tests.live import Service


def test_it_refuses_web_pages_follows_names_and_stops_on_ctrl_c(tmp_path):
    body = {"model": "m", "instance": [1, 2]}
    with Service(tmp_path, fresh=True) as service:
        for seed in range(2):
            model = service.upload(nets.mlp([2, 3, 2], seed=seed), name="m")
            assert service.post("/explain/fcp", json=body).json()["model_id"] == model
        for headers in ({"Host": "example.test"}, {"Origin": "https://example.test"}):
            assert service.post("/explain/fcp", json=body, headers=headers).status_code == 403
        assert service.delete("/models/m").status_code == 204
        assert service.post("/explain/fcp", json=body).status_code == 404
        counted = 'pellucid_requests_total{method="POST",route="/explain/fcp",status="200"} 2.0'
        assert counted in service.get("/metrics").text
        assert (tmp_path / "data").stat().st_mode & 0o077 == 0
        assert service.stop(signal.SIGINT) == 0


def test_it_will_not_listen_beyond_loopback():
    with pytest.raises(OptionError, match="PELLUCID_API_KEYS"):
        bind(Settings(host="0.0.0.0", port=0))
