"""A service that has no compiled kernels yet."""

import re

import pytest
import requests

import pellucid
from pellucid.demo import MODEL
from tests.live import Service, until


def test_fcp_answers_while_the_kernels_compile(tmp_path, monkeypatch):
    row = [5.1, 3.5, 1.4, 0.2]
    expected = pellucid.fcp(pellucid.load(MODEL), [row]).compositions[0]
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    service = Service(tmp_path, fresh=True, preload_models=str(MODEL)).spawn()
    try:
        url = until(lambda: re.search(r"ready at (\S+)", service.output), 120)[1]
        reply = requests.post(f"{url}/explain/fcp", json={"model": "iris", "instance": row}).json()
        assert requests.get(f"{url}/v2/health/ready").json()["code"] == "compiling"
    finally:
        service.kill()
    assert reply["explanations"][0]["compositions"] == pytest.approx(expected, abs=1e-5)
