import pytest

from tests.deploy.cluster import Release, start_cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with start_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.define("keda.sh", "v1alpha1", "ScaledObject")
        cluster.define("keda.sh", "v1alpha1", "TriggerAuthentication")
        cluster.define("monitoring.coreos.com", "v1", "ServiceMonitor")
        yield cluster


@pytest.fixture
def release(cluster):
    return Release(cluster)
