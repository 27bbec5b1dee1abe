"""The commands and environments that the chart renders, run for real."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
import yaml

from tests.deploy.kubelet import Container
from tests.live import ROOT, Redis, free_port

ALL_ON = yaml.safe_load(Path(__file__).with_name("all-on.yaml").read_text())
UNSAFE_PASSWORD = """--p@ss:w/o?r#d %41+;&="'\\$(HOME)é"""
API, WORKER = "deployment/pellucid", "deployment/pellucid-worker"
REDIS = "statefulset/pellucid-redis"
IRIS = ROOT / "pellucid/demo/iris.onnx"
ROWS = {"instances": [[5.1, 3.5, 1.4, 0.2]]}


@pytest.fixture
def container(release, tmp_path):
    return lambda workload: Container(release, release.pod(workload), tmp_path)


def assert_helm_test_passes(release, folder):
    done = Container(release, release.hook_pod(), folder).run()
    assert done.returncode == 0, done.stderr
    assert "CVT: [" in done.stdout
    assert not list(folder.rglob("*.sqlite"))


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_a_default_install_runs_a_job_and_keeps_its_data_across_an_upgrade(
    release, container, tmp_path
):
    values = {"api": {"port": free_port()}, "redis": {"port": free_port()}}
    url = f"http://127.0.0.1:{values['api']['port']}"
    release.apply(**values)
    key = bearer(release.secret("pellucid-keys")["api-key"])

    with container(REDIS).started(), container(API).started(), container(WORKER).started():
        assert_helm_test_passes(release, tmp_path)
        assert requests.get(f"{url}/models").status_code == 401
        assert requests.get(f"{url}/models", headers=key).json()["total"] == 0
        assert requests.post(f"{url}/models?name=iris", IRIS.read_bytes(), headers=key).ok

    release.apply(**values)

    def explain():
        return requests.post(f"{url}/v1/models/iris:explain", json=ROWS, headers=key)

    with ExitStack() as redis:
        redis.enter_context(container(REDIS).started())
        with container(API).started() as api:
            assert explain().ok
            redis.close()
            assert not api.probe("startupProbe")
            assert api.probe("readinessProbe")


def test_all_on_works_with_a_password_that_a_url_cannot_hold(release, container, tmp_path):
    port, redis = free_port(), {"port": free_port(), "password": UNSAFE_PASSWORD}
    release.add_secret("scraping", {"key": "scraper"})
    entry = {"name": "nightly", "team": "risk", "key": "filed", "scopes": ["explain"]}
    release.add_secret("teams", {"keys.json": json.dumps([entry])})
    release.apply(**ALL_ON | {"api": ALL_ON["api"] | {"port": port}, "redis": redis})
    triggers = release.get("scaledobject/pellucid-worker")["spec"]["triggers"]
    [token] = release.get("triggerauthentication/pellucid-worker")["spec"]["secretTargetRef"]
    [scrape] = release.get("servicemonitor/pellucid")["spec"]["endpoints"]

    with container(REDIS).started(), container(API).started(), container(WORKER).started():
        me = requests.get(f"http://127.0.0.1:{port}/me", headers=bearer("filed"))
        assert me.json()["team"] == "risk"
        assert_helm_test_passes(release, tmp_path)
        key = bearer(release.secret(token["name"])[token["key"]])
        metrics = requests.get(f"http://127.0.0.1:{port}{scrape['path']}", headers=key).text

    assert scrape["authorization"]["credentials"].items() <= token.items()
    assert [f"\n{t['metadata']['valueLocation']} " in metrics for t in triggers] == [True, True]


def test_an_external_redis_is_reached_over_tls_and_verified(release, container, tmp_path):
    certificate, private, port = tmp_path / "tls.crt", tmp_path / "tls.key", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", private]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", private]
    entries = {"redis-url": f"rediss://pellucid@127.0.0.1:{port}/3", "password": UNSAFE_PASSWORD}
    release.add_secret("own", {**entries, "ca": certificate.read_text(), "api-key": "mine"})
    external = {"existingSecret": "own", "passwordKey": "password", "caKey": "ca"}
    release.apply(api={"port": free_port()}, externalRedis=external, auth={"existingSecret": "own"})
    assert not release.get("statefulset")["items"]

    with Redis(tmp_path / "external", *tls, "--tls-auth-clients", "no") as redis:
        redis.client.execute_command("ACL SETUSER pellucid on ~* &* +@all", f">{UNSAFE_PASSWORD}")
        with container(API).started(), container(WORKER).started():
            assert_helm_test_passes(release, tmp_path)
        assert list(redis.client.info("keyspace")) == ["db3"]

        distrustful = container(API)
        del distrustful.environment["SSL_CERT_FILE"], distrustful.spec["startupProbe"]
        with distrustful.started():
            assert not container(API).probe("startupProbe")


def test_an_empty_redis_url_stops_the_api_rather_than_storing_in_the_pod(release, container):
    release.add_secret("own", {"redis-url": ""})
    release.apply(api={"port": free_port()}, externalRedis={"existingSecret": "own"})

    done = container(API).run()

    assert done.returncode == 1
    assert "the-redis-url-is-empty" in done.stderr


def test_the_example_inference_service_explains_its_model(release, tmp_path):
    example = (ROOT / "examples/inferenceservice.yaml").read_text()
    pod = yaml.safe_load(example.replace("8080", port := str(free_port())))["spec"]["explainer"]
    assert "securityContext" not in pod  # Knative refuses one
    release.add_secret("credit-explainer", {"keys": "reader"})
    release.cluster.create("v1", "Pod", {"name": "e", "namespace": release.namespace}, spec=pod)
    # What KServe adds to the container.
    added = pod["containers"][0]
    added["args"] = ["--model_name", "credit", "--predictor_host", "p", "--http_port", port]
    added["volumeMounts"].append({"name": "models", "mountPath": "/mnt/models"})
    explainer = Container(release, pod, tmp_path)
    explainer.environment["PELLUCID_PORT"] = "tcp://10.96.0.7:80"
    (version := Path(explainer.environment["PELLUCID_PRELOAD_MODELS"], "credit/1")).mkdir(
        parents=True
    )
    shutil.copy(IRIS, version / "model.onnx")

    with explainer.started():
        url = f"http://127.0.0.1:{port}/v1/models/credit:explain"
        reply = requests.post(url, json=ROWS, headers=bearer("reader"))

    assert len(reply.json()["explanations"][0]["compositions"]) == 3
