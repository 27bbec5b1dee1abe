"""Keys and their scopes, on every route that the service documents."""

import json
import re

import pytest
import requests

from pellucid.errors import OptionError
from pellucid.schemas.errors import ForbiddenError, UnauthorizedError
from pellucid.schemas.settings import Settings
from pellucid.service.http.access import Access
from tests.live import Service, until

KEYS = {"api_keys": "both-1,both-2", "explain_keys": "explains", "manage_keys": "manages"}
IN_FILE = [
    {"name": "nightly", "team": "risk", "key": "filed", "scopes": ["explain", "manage"]},
    {"name": "prometheus", "key": "scrapes", "scopes": ["metrics"]},
]
OPEN = re.compile(r"/|/v2/health/(live|ready)|/ui.*")
MANAGING = re.compile(
    r"(DELETE|PATCH) .*|POST /(models|datasets|repair).*|POST .*/(load|unload)|GET .*/file"
)
EXPLAINING = re.compile(
    r"(GET|POST) /(explain|repair|jobs).*|.*(:predict|:explain|/infer|/instances)"
)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    (file := tmp_path_factory.mktemp("access") / "keys.json").write_text(json.dumps(IN_FILE))
    with Service(file.parent, "api", log_level="debug", keys_file=file, **KEYS) as service:
        yield service


@pytest.fixture(scope="module")
def routes(service):
    paths = requests.get(f"{service.url}/openapi.json").json()["paths"]

    def filled(path):
        figure = "waterfall" if "shapley" in path else "outputs"
        return re.sub("{.+?}", "any", path.replace("{figure}", figure))

    return [(verb.upper(), filled(path)) for path in paths for verb in paths[path]]


def refused(service, routes, authorization, status):
    """The routes that answer with this status."""
    sent = {"headers": {"Authorization": authorization}}
    return {
        f"{verb} {path}"
        for verb, path in routes
        if service.request(
            verb, path + "?model=m" * path.endswith("/instances"), **sent
        ).status_code
        == status
    }


@pytest.mark.parametrize(
    "authorization", [None, "Bearer", "Bearer both-", "Bearer both-1,both-2", "Basic both-1", "é"]
)
def test_only_health_and_the_pages_are_open(service, routes, authorization):
    closed = {f"{verb} {path}" for verb, path in routes if not OPEN.fullmatch(path)}
    assert refused(service, routes, authorization, 401) == closed


@pytest.mark.parametrize(
    ("key", "denied"),
    [
        ("explains", MANAGING),
        ("manages", EXPLAINING),
        ("both-2", re.compile("")),
        ("filed", re.compile("GET /metrics")),
        ("scrapes", re.compile(rf"\w+ (?!({OPEN.pattern}|/metrics|/me)$).*")),
    ],
)
def test_a_key_has_just_its_scopes(service, routes, key, denied):
    expected = set(filter(denied.fullmatch, map(" ".join, routes)))
    assert refused(service, routes, f"Bearer {key}", 403) == expected


def test_no_key_is_logged_wherever_it_is_sent(service):
    service.get("/models?key=both-2", headers={"Authorization": "Bearer nearly-right"})
    malformed = service.get("/models", headers={"Authorization Bearer both-2": "both-2"})
    assert malformed.status_code == 400
    assert not re.search("filed|scrapes|both-|explains|manages|nearly-right", service.output)


def test_the_log_and_the_reply_name_the_key(service):
    headers = {"Authorization": "Bearer filed", "X-Request-ID": "who"}
    assert service.get("/me", headers=headers).json() == {
        "name": "nightly",
        "team": "risk",
        "scopes": ["explain", "manage"],
        "keyed": True,
    }
    assert service.events("request", request_id="who", key="nightly", team="risk")


def test_the_keys_file_is_reread_and_a_broken_one_is_ignored(service):
    def accepts(key):
        headers = {"Authorization": f"Bearer {key}"}
        return {service.get("/me", headers=headers).ok for _ in range(8)}

    file = service.settings["keys_file"]
    file.write_text(json.dumps([{**IN_FILE[0], "key": "rotated"}]))
    until(lambda: accepts("rotated") == {True} and accepts("filed") == {False})
    file.write_text('[{"key": "half-written')
    until(lambda: accepts("rotated") == {True} and "keys file ignored" in service.output)
    assert "half-written" not in service.output
    file.write_text(json.dumps(IN_FILE))
    until(lambda: accepts("filed") == {True})


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([{"name": "a", "key": "hush"}], "scopes"),
        ([{"name": "a", "key": "hush", "scopes": ["all"]}], "scopes"),
        ([{"name": "a", "key": "hush", "teem": "x", "scopes": ["explain"]}], "teem"),
        ([{"name": "a", "key": "hush", "team": "x:y", "scopes": ["explain"]}], "team"),
        ([{"name": "a", "key": " ", "scopes": ["explain"]}], "key"),
        ([{"name": name, "key": "hush", "scopes": ["explain"]} for name in "ab"], "same key"),
    ],
)
def test_a_wrong_keys_file_stops_the_start_without_quoting_a_key(tmp_path, entries, cause):
    (file := tmp_path / "keys.json").write_text(json.dumps(entries))
    with pytest.raises(OptionError, match=cause) as refusal:
        Access(Settings(keys_file=file))
    assert "hush" not in str(refusal.value)


def test_an_empty_keys_file_lets_nobody_in(tmp_path):
    (file := tmp_path / "keys.json").write_text("[]")
    with pytest.raises(UnauthorizedError):
        Access(Settings(keys_file=file)).identify({"PATH_INFO": "/models"})


def test_behind_a_gateway_any_host_name_is_served_but_no_foreign_page():
    access = Access(Settings(allow_anonymous=True))
    request = {
        "PATH_INFO": "/models",
        "REQUEST_METHOD": "POST",
        "HTTP_HOST": "pellucid.example.test",
    }
    assert "manage" in access.identify(request).scopes
    with pytest.raises(ForbiddenError, match="another origin"):
        access.identify(request | {"HTTP_SEC_FETCH_SITE": "cross-site"})
