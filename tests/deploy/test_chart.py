"""What the API server makes of the chart."""

import shutil
from pathlib import Path

import pytest
import yaml

import pellucid
from tests.deploy.cluster import CHART

ALL_ON = yaml.safe_load(Path(__file__).with_name("all-on.yaml").read_text())
OPTIONAL = "ingress,hpa,scaledobject,triggerauthentication,servicemonitor"
WORKLOADS = ["deployment/pellucid", "deployment/pellucid-worker", "statefulset/pellucid-redis"]


def secrets_of(release):
    keys, redis = release.secret("pellucid-keys"), release.secret("pellucid-redis")
    return keys["api-key"], redis["redis-password"]


def test_generated_secrets_survive_upgrades_to_all_on_and_back(release):
    notes = release.apply()
    first = secrets_of(release)
    assert all(len(secret) >= 32 and secret not in notes for secret in first)

    release.apply(**ALL_ON)
    assert len(release.get(OPTIONAL)["items"]) == 5
    assert secrets_of(release) == first

    release.apply()
    assert not release.get(OPTIONAL)["items"]
    assert list(release.secret("pellucid-keys")) == ["api-key"]
    assert secrets_of(release) == first


def test_an_upgrade_that_changes_nothing_restarts_nothing(release):
    release.apply(**ALL_ON)
    release.apply(**ALL_ON)

    assert [release.get(name)["metadata"]["generation"] for name in WORKLOADS] == [1, 1, 1]


def test_a_new_key_restarts_only_the_api_and_is_kept(release):
    release.apply()
    release.apply(auth={"apiKey": "rotated"})
    assert [release.get(name)["metadata"]["generation"] for name in WORKLOADS] == [2, 1, 1]

    release.apply()
    assert secrets_of(release)[0] == "rotated"


def test_restricted_egress_reaches_the_dns_of_kubernetes_and_of_openshift(release):
    release.apply(**ALL_ON)

    for name in ("pellucid", "pellucid-worker"):
        [dns, *_] = release.get(f"networkpolicy/{name}")["spec"]["egress"]
        assert {port["port"] for port in dns["ports"] if port["protocol"] == "UDP"} == {53, 5353}


def test_a_later_chart_changes_no_immutable_field(release, tmp_path):
    later = shutil.copytree(CHART, tmp_path / "later")
    about = yaml.safe_load((later / "Chart.yaml").read_text())
    assert about["appVersion"] == pellucid.__version__
    (later / "Chart.yaml").write_text(yaml.dump(about | {"version": "9.0.0", "appVersion": "9"}))

    release.apply()
    release.apply(later)

    assert release.pod("deployment/pellucid")["containers"][0]["image"] == "pellucid:9"


def test_the_longest_name_fits_and_every_pod_is_confined(release):
    release.apply(fullnameOverride="x" * 70, auth={"enabled": False}, worker=ALL_ON["worker"])

    pods = [w["spec"]["template"]["spec"] for w in release.get("deploy,statefulset")["items"]]
    assert len(pods) == 3
    for pod in [*pods, release.hook_pod()]:
        assert not pod["enableServiceLinks"]
        assert not pod["automountServiceAccountToken"]
        assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"api": {"replica": 3}}, "replica"),
        ({"auth": {"apiKey": "two,keys"}}, "apiKey"),
        ({"settings": {"data_dir": "/tmp"}}, "data_dir"),
        ({"extraEnv": [{"name": "PELLUCID_REDIS_URL", "value": ""}]}, "extraEnv"),
        ({"auth": {"enabled": False, "keysFileSecret": "teams"}}, "needs auth.enabled"),
        (
            {"settings": {"blob_url": "s3://b"}, "networkPolicy": {"restrictEgress": True}},
            "must allow settings.blob_url",
        ),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"api": {"resources": {"requests": {"memory": "1Ti"}}}}, "memory limit"),
        ({"securityContext": {"allowPrivilegeEscalation": True}}, "violate PodSecurity"),
        (
            {"externalRedis": {"existingSecret": "r"}, "networkPolicy": {"restrictEgress": True}},
            "must allow the external Redis",
        ),
    ],
)
def test_bad_values_are_named(release, values, cause):
    assert cause in release.cluster.attempt(*release.command(), given=values).stderr
