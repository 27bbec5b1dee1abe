"""Runs a pod's container as a local process, with the command and environment that it asks for.

Two things differ from a real pod: a volume is a temporary folder, and a Service is 127.0.0.1.
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from tests.deploy.cluster import running
from tests.live import KERNELS, ROOT, descendants, processes, until


class Container:
    def __init__(self, release, pod, folder):
        [self.spec] = pod["containers"]
        self._release, self._folder = release, folder / self.spec["name"]
        self._folder.mkdir(exist_ok=True)
        self.log = self._folder / "log"
        volumes = {volume["name"]: volume for volume in pod.get("volumes", [])}
        self._mounts = {
            mount["mountPath"]: self._fill(mount["name"], volumes.get(mount["name"], {}))
            for mount in self.spec.get("volumeMounts", [])
        }
        self.environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "NUMBA_CACHE_DIR": KERNELS,
            "PYTHONPATH": str(ROOT),
            "HOME": str(self._folder),
        }
        for variable in self.spec.get("env", []):
            if (value := self._value(variable)) is not None:
                self.environment[variable["name"]] = value
        self.command = list(map(self._expand, self.spec["command"] + self.spec.get("args", [])))

    def run(self):
        """To its end."""
        return self._execute(self.command)

    @contextmanager
    def started(self):
        """Wait for every probe to pass. Afterwards, SIGTERM must end it cleanly."""
        with running(self.command, self.log, env=self.environment, cwd=self._folder) as process:

            def healthy():
                assert process.poll() is None, self.log.read_text()
                return all(self.probe(name) for name in self.spec if name.endswith("Probe"))

            until(healthy, 600, 0.3)
            yield self
            family = set(descendants(process.pid))
            process.terminate()
            assert process.wait(60) == 0
            until(lambda: not family & set(processes()))

    def probe(self, name):
        probe = self.spec[name]
        if "exec" in probe:
            return self._execute(probe["exec"]["command"]).returncode == 0
        action = probe.get("httpGet") or probe["tcpSocket"]
        named = {port.get("name"): port["containerPort"] for port in self.spec["ports"]}
        port = named.get(action["port"], action["port"])
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return (
                "path" not in action or requests.get(f"http://127.0.0.1:{port}{action['path']}").ok
            )
        return False

    def _execute(self, command):
        options = {"cwd": self._folder, "capture_output": True, "text": True, "timeout": 300}
        return subprocess.run(command, env=self.environment, **options)

    def _fill(self, name, volume):
        (folder := self._folder / name).mkdir(exist_ok=True)
        if secret := volume.get("secret"):
            entries = self._release.secret(secret["secretName"])
            for item in secret["items"]:
                (folder / item["path"]).write_text(entries[item["key"]])
        return folder

    def _value(self, variable):
        if "value" in variable:
            return self._expand(variable["value"])
        source = variable["valueFrom"]["secretKeyRef"]
        entries = self._release.secret(source["name"])
        return entries.get(source["key"]) if source.get("optional") else entries[source["key"]]

    def _expand(self, text):
        for path, folder in self._mounts.items():
            if Path(text).is_relative_to(path):
                return str(folder / Path(text).relative_to(path))
        text = re.sub(rf"([\w-]+)\.{self._release.namespace}\.svc:(\d+)", self._route, text)
        return re.sub(r"\$\((\w+)\)", lambda found: self.environment[found[1]], text)

    def _route(self, address):
        """Follow a Service to the port of the one workload that it selects."""
        service = self._release.get("service", address[1])["spec"]
        [target] = [p["targetPort"] for p in service["ports"] if p["port"] == int(address[2])]
        pods = [w["spec"]["template"] for w in self._release.get("deploy,statefulset")["items"]]
        [pod] = [p for p in pods if service["selector"].items() <= p["metadata"]["labels"].items()]
        [port] = [p for p in pod["spec"]["containers"][0]["ports"] if p["name"] == target]
        return f"127.0.0.1:{port['containerPort']}"
