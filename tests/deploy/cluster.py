"""A real Kubernetes API server on loopback. It validates and stores objects, and runs no pod."""

import base64
import json
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

import yaml

from tests.live import ROOT, free_port, until

TOOLS = ROOT / ".tools/kubernetes/bin"
CHART = ROOT / "helm"


@contextmanager
def running(command, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def start_cluster(folder):
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, signing_key = free_port(), secrets.token_hex(), folder / "signing.key"
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", signing_key, "2048"], check=True)
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peer,
    }
    apiserver = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-key-file": signing_key,
        "service-account-signing-key-file": signing_key,
        "service-account-issuer": "tests",
        "service-cluster-ip-range": "10.96.0.0/16",
        "disable-admission-plugins": "ServiceAccount",  # no controller makes the default one
    }
    address = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "clusters": [{"name": "tests", "cluster": address}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "admin"}}],
        "current-context": "tests",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    with ExitStack() as stack:
        for name, flags in {"etcd": etcd, "kube-apiserver": apiserver}.items():
            command = [TOOLS / name, *(f"--{flag}={value}" for flag, value in flags.items())]
            stack.enter_context(running(command, folder / f"{name}.log"))
        cluster = Cluster(folder)
        until(lambda: not cluster.attempt("kubectl", "get", "--raw=/readyz").returncode, 120, 0.5)
        yield cluster


class Cluster:
    def __init__(self, folder):
        own = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
        self._environment = {"PATH": os.environ["PATH"], **own}

    def attempt(self, tool, *arguments, given=None):
        """Run helm or kubectl, with `given` as JSON on its input."""
        return subprocess.run(
            [TOOLS / tool, *arguments],
            input=json.dumps(given),
            env=self._environment,
            capture_output=True,
            text=True,
        )

    def run(self, *command, given=None):
        """Its output. Anything on stderr fails: a Pod Security violation is only a warning."""
        done = self.attempt(*command, given=given)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def create(self, api_version, kind, metadata, **fields):
        given = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
        self.run("kubectl", "create", "--filename=-", given=given)

    def define(self, group, version, kind):
        """A custom resource that takes any spec."""
        plural = f"{kind.lower()}s"
        anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        served = {"served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
        names, versions = {"kind": kind, "plural": plural}, [{"name": version, **served}]
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
        name = f"{plural}.{group}"
        self.create(
            "apiextensions.k8s.io/v1", "CustomResourceDefinition", {"name": name}, spec=spec
        )
        until(lambda: not self.attempt("kubectl", "get", name).returncode)


class Release:
    """The release "pellucid", in a new namespace that enforces the restricted profile."""

    def __init__(self, cluster):
        self.cluster, self.namespace = cluster, f"test-{secrets.token_hex(4)}"
        self.where = f"--namespace={self.namespace}"
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        cluster.create("v1", "Namespace", {"name": self.namespace, "labels": labels})

    def command(self, chart=CHART):
        flags = "--install", "--reset-values", "--values=-"
        return "helm", "upgrade", "pellucid", chart, self.where, *flags

    def apply(self, chart=CHART, **values):
        """Install or upgrade, and return the notes."""
        return self.cluster.run(*self.command(chart), given=values)

    def get(self, *what):
        return json.loads(self.cluster.run("kubectl", "get", *what, self.where, "--output=json"))

    def secret(self, name):
        data = self.get("secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def add_secret(self, name, entries):
        metadata = {"name": name, "namespace": self.namespace}
        self.cluster.create("v1", "Secret", metadata, stringData=entries)

    def pod(self, workload):
        return self.get(workload)["spec"]["template"]["spec"]

    def hook_pod(self):
        """The pod of `helm test`, as the API server admits it."""
        hooks = json.loads(self.cluster.run("helm", "status", "pellucid", self.where, "-o=json"))
        given = yaml.safe_load(hooks["hooks"][0]["manifest"])
        create = "kubectl", "create", "--dry-run=server", "--filename=-", "--output=json"
        return json.loads(self.cluster.run(*create, given=given))["spec"]
