"""Keys and their scopes, on every route that the service documents."""

import re

import pytest
import requests

from tests.live import Service

KEYS = {"api_keys": "both-1,both-2", "explain_keys": "explains", "manage_keys": "manages"}
OPEN = re.compile(r"/|/v2/health/(live|ready)|/ui.*")
MANAGING = re.compile(r"DELETE .*|POST /(models|datasets)|POST .*/(load|unload)")
EXPLAINING = re.compile(r"(GET|POST) /(explain|jobs).*|.*(:predict|:explain|/infer|/instances)")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("access"), "api", log_level="debug", **KEYS) as service:
        yield service


@pytest.fixture(scope="module")
def routes(service):
    paths = requests.get(f"{service.url}/openapi.json").json()["paths"]
    # "outputs" is valid as a figure's name, and as any other parameter.
    return [
        (verb.upper(), re.sub("{.+?}", "outputs", path)) for path in paths for verb in paths[path]
    ]


def refused(service, routes, authorization, status):
    """The routes that answer with this status."""
    sent = {"headers": {"Authorization": authorization}, "params": {"model": "m"}}
    return {
        f"{verb} {path}"
        for verb, path in routes
        if service.request(verb, path, **sent).status_code == status
    }


@pytest.mark.parametrize(
    "authorization", [None, "Bearer", "Bearer both-", "Bearer both-1,both-2", "Basic both-1", "é"]
)
def test_only_health_and_the_pages_are_open(service, routes, authorization):
    closed = {f"{verb} {path}" for verb, path in routes if not OPEN.fullmatch(path)}
    assert refused(service, routes, authorization, 401) == closed


@pytest.mark.parametrize(
    ("key", "denied"), [("explains", MANAGING), ("manages", EXPLAINING), ("both-2", re.compile(""))]
)
def test_a_key_has_just_its_scopes(service, routes, key, denied):
    expected = set(filter(denied.fullmatch, map(" ".join, routes)))
    assert refused(service, routes, f"Bearer {key}", 403) == expected


def test_no_key_is_logged_wherever_it_is_sent(service):
    service.get("/models?key=both-2", headers={"Authorization": "Bearer nearly-right"})
    malformed = service.get("/models", headers={"Authorization Bearer both-2": "both-2"})
    assert malformed.status_code == 400
    assert not re.search("both-|explains|manages|nearly-right", service.output)


def test_behind_a_gateway_any_host_name_is_served_but_no_foreign_page(tmp_path):
    with Service(tmp_path, "api", allow_anonymous=True) as service:
        host = {"Host": "pellucid.example.test"}
        assert service.get("/models", headers=host).ok
        foreign = host | {"Sec-Fetch-Site": "cross-site"}
        assert service.delete("/models/m", headers=foreign).json()["code"] == "cross_origin"
