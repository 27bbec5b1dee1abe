"""A real S3 server on loopback: SeaweedFS, whose program is `weed`."""

import json
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import requests
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.live import Server, free_port, until

INSTALLED = shutil.which("weed") is not None
_KEY, _SECRET, _BUCKET = "tester", "not-a-secret", "lake"
_PORTS = [
    f"{role}.port{kind}" for role in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


class S3(Server):
    """It has one bucket, at `url`. Clients need the variables in `environment`, which also keep
    them from looking for credentials anywhere else."""

    url = f"s3://{_BUCKET}"

    def __init__(self, folder):
        self.folder, self.ports = Path(folder), {name: free_port() for name in _PORTS}
        self.folder.mkdir(parents=True, exist_ok=True)
        endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_ENDPOINT_URL": endpoint,
        }
        self.client = S3Store(
            _BUCKET,
            endpoint=endpoint,
            access_key_id=_KEY,
            secret_access_key=_SECRET,
            client_options={"allow_http": True, "timeout": "20s"},
            retry_config={"max_retries": 0},
        )

    def start(self):
        keys = [{"accessKey": _KEY, "secretKey": _SECRET}]
        identity = {"name": _KEY, "credentials": keys, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        flags = self.ports | {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "dir": "."}
        flags |= {"s3": "true", "s3.config": "s3.json", "s3.port.iceberg": 0}
        flags |= {"s3.localSocket": "s3.sock", "filer.localSocket": "filer.sock"}
        flags |= {"master.telemetry": "false", "master.peers": "none"}
        flags |= {"master.volumeSizeLimitMB": 1024, "volume.max": 100, "volume.minFreeSpace": 0}
        with (self.folder / "weed.log").open("ab") as log:
            self.process = subprocess.Popen(
                ["weed", "server", *(f"-{name}={value}" for name, value in flags.items())],
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        try:
            until(self._answers, 120, every=0.2)
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        for role in ("master", "volume", "filer", "s3"):  # no flag says where these go
            port = self.ports[f"{role}.port.grpc"]
            Path(f"/tmp/seaweedfs-{role}-grpc-{port}.sock").unlink(missing_ok=True)

    def names(self, prefix):
        return sorted(found["path"] for page in self.client.list(prefix) for found in page)

    def _answers(self):
        with suppress(requests.ConnectionError, BaseError, FileNotFoundError):
            requests.post(f"http://127.0.0.1:{self.ports['filer.port']}/buckets/{_BUCKET}/")
            return self.client.put("ready", b"yes")
