"""The settings, under what Kubernetes and its Secrets put in the environment."""

from urllib.parse import unquote

import pytest

from pellucid.schemas.settings import Settings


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
