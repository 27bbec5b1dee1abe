"""The settings, under what Kubernetes and its Secrets put in the environment."""

from urllib.parse import unquote

import pytest
import yaml
from pydantic import ByteSize, TypeAdapter

from pellucid.schemas.settings import Settings, variable
from tests.live import ROOT


def test_the_defaults_the_chart_and_the_compose_file_agree():
    chart = yaml.safe_load((ROOT / "helm/values.yaml").read_text())
    compose = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    settings, size = Settings(**chart["settings"]), TypeAdapter(ByteSize).validate_python

    for role in ("api", "worker"):
        for name in chart["settings"]:
            given = compose[role]["environment"].get(variable(name), getattr(Settings(), name))
            assert getattr(Settings(**{name: given}), name) == getattr(settings, name)
        assert (
            compose[role]["mem_limit"] == chart[role]["resources"]["limits"]["memory"][:-1].lower()
        )
        assert ("tmpfs" in compose[role], compose[role]["volumes"]) == (False, ["/tmp"])
    booked = settings.request_memory_bytes + settings.api_processes * settings.model_cache_bytes
    assert booked + size("1.5GiB") <= size(chart["api"]["resources"]["limits"]["memory"] + "B")
    assert chart["redis"]["maxMemory"] in compose["redis"]["command"]
    assert settings.max_dataset_bytes < size(chart["redis"]["maxMemory"])


def test_a_service_link_is_not_taken_for_the_port(monkeypatch):
    monkeypatch.setenv("PELLUCID_PORT", "tcp://10.96.0.7:80")
    monkeypatch.setenv("PELLUCID_REDIS_PORT", "tcp://10.96.0.8:6379")

    assert Settings().port == 8000


@pytest.mark.parametrize(("login", "user"), [("", None), ("me@", "me"), ("me:old@", "me")])
def test_a_password_of_any_text_joins_the_redis_url(monkeypatch, login, user):
    password = "p@ss:w/o?r#d %41+é"
    monkeypatch.setenv("PELLUCID_REDIS_URL", f"rediss://{login}[::1]:6380/2")
    monkeypatch.setenv("PELLUCID_REDIS_PASSWORD", password)

    url = Settings().redis_url.get_secret_value()

    assert (url.username, unquote(url.password)) == (user, password)
    assert (url.scheme, url.host, url.port, url.path) == ("rediss", "[::1]", 6380, "/2")
