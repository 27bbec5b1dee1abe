"""A small client of the HTTP API."""

import json
import os
import time
from pathlib import Path

import pandas as pd
import requests


class Client:
    """Talks to a running service. Set PELLUCID_API_KEY if it asks for a key."""

    def __init__(self, url: str) -> None:
        self._url, self._session = url.rstrip("/"), requests.Session()
        if key := os.environ.get("PELLUCID_API_KEY"):
            self._session.headers["Authorization"] = f"Bearer {key}"

    def add_model(self, path: Path, metadata: dict) -> str:
        """Upload an ONNX file, with the weights that PyTorch puts beside it."""
        parts = {"model": path, "external_data": path.with_name(f"{path.name}.data")}
        files = {part: (p.name, p.read_bytes()) for part, p in parts.items() if p.exists()}
        fields = {"metadata": json.dumps(metadata)}
        return self._call("POST", "/models", files=files, data=fields)["model_id"]

    def add_dataset(self, table: pd.DataFrame) -> str:
        body, headers = table.to_csv(index=False).encode(), {"Content-Type": "text/csv"}
        return self._call("POST", "/datasets", data=body, headers=headers)["dataset_id"]

    def fcp(self, **request: object) -> dict:
        return self._call("POST", "/explain/fcp", json=request)

    def job(self, kind: str, **request: object) -> dict:
        """Start a job, wait for it and return its result."""
        job = self._call("POST", f"/explain/{kind}", json=request)
        while job["status"] in ("queued", "running"):
            time.sleep(0.1)
            job = self._call("GET", f"/jobs/{job['job_id']}")
        if job["status"] != "succeeded":
            raise SystemExit(f"The {kind} job ended as {job['status']}: {job['error']}")
        return self._call("GET", f"/jobs/{job['job_id']}/result")

    def _call(self, method: str, path: str, **content: object) -> dict:
        reply = self._session.request(method, self._url + path, timeout=120, **content)
        if not reply.ok:
            raise SystemExit(f"{method} {path} gave {reply.status_code}: {reply.text}")
        return reply.json()
