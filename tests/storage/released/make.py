"""Has release 0.1.0 write the fixtures in this folder. Never rewrite them with a later release.

With that release's tree in TREE and its dependencies installed: `PYTHONPATH=TREE python make.py`.
"""

import json
import lzma
import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import onnx

from tests import nets
from tests.live import Redis, Service

HERE = Path(__file__).parent
CENTURY = 36_500 * 86_400
LASTING = {"dataset_ttl_seconds": CENTURY, "job_ttl_seconds": CENTURY}
NAMES = {"features": ["age", "income", "debt"], "classes": ["no", "yes"]}
ROWS = nets.Graph(1).normal(48, 3).astype(float).round(2).tolist()
ON_PEOPLE = {"model": "credit", "dataset": "people"}
FINISHED = {
    "cvt": {},
    "importance": {},
    "fairness": {"protected": ["region", "age"], "label": "repaid"},
    "faithfulness": {},
}


def table(rows):
    lines = [
        f"{a},{b},{c},{'north' if n % 3 else 'south'},{'yes' if b > c else 'no'}"
        for n, (a, b, c) in enumerate(rows)
    ]
    return "\n".join(["age,income,debt,region,repaid", *lines])


def scored(tail, outputs=1):
    g = nets.Graph(2)
    scores = g.Sigmoid(g.dense(g.Tanh(g.dense(g.input(3), 3, 4)), 4, outputs))
    return g.model(*tail(g, scores))


def upload(service, folder):
    """One plain model with external data, and others that a later reader may read differently."""
    credit = onnx.load_model_from_string(nets.mlp([3, 5, 2], "Tanh"))
    outside = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(credit, folder / "credit.onnx", **outside)
    files = {
        "model": (folder / "credit.onnx").read_bytes(),
        "external_data": ("weights", (folder / "weights").read_bytes()),
    }
    metadata = {"metadata": json.dumps({"name": "credit", **NAMES})}
    service.post("/models", files=files, data=metadata).raise_for_status()
    service.upload(scored(lambda g, p: [g.Cast(g.Greater(p, 0.6), to=7), p]), name="strict")
    service.upload(scored(lambda g, p: [p], outputs=3), name="labels")
    for seed in (1, 2):
        service.upload(nets.mlp([3, 2], seed=seed), name="twice")
    named = [("people", ROWS), ("customers", ROWS), ("monthly", ROWS[:5]), ("monthly", ROWS[:6])]
    for name, rows in named:
        service.post(f"/datasets?name={name}", data=table(rows)).raise_for_status()


def submit(service, name, kind, body):
    headers = {"X-Request-ID": name, "Idempotency-Key": name}
    reply = service.post(f"/explain/{kind}", json=body, headers=headers)
    reply.raise_for_status()
    return reply.json()["job_id"]


def fill(folder, redis_url=None):
    """Returns what the release answered."""
    with Service(folder, redis_url=redis_url, **LASTING) as service:
        upload(service, folder)
        answers = {"instances": ROWS, "requests": {}, "results": {}}
        for kind, options in FINISHED.items():
            body = answers["requests"][kind] = ON_PEOPLE | options
            job = submit(service, kind, kind, body)
            include = "correlations,edges" if kind == "cvt" else ""
            answers["results"][kind] = service.result(job, include=include)
            if kind == "importance":
                answers["rows"] = service.get(f"/jobs/{job}/rows?format=csv").text
        explained = service.post("/explain/fcp", json={"model": "credit", "instances": ROWS})
        answers["outputs"] = np.array([e["output"] for e in explained.json()["explanations"]])
        service.stop()
    with Service(folder, "api", redis_url=redis_url, **LASTING) as service:
        submit(service, "queued-on-a-data-set", "cvt", ON_PEOPLE)
        submit(service, "queued-on-instances", "cvt", {"model": "credit", "instances": ROWS})
        submit(service, "queued-importance", "importance", ON_PEOPLE)
        submit(service, "queued-fairness", "fairness", ON_PEOPLE | {"protected": ["region"]})
        service.post(f"/jobs/{submit(service, 'cancelled', 'cvt', ON_PEOPLE)}/cancel")
        service.stop()
    return answers


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        text = json.dumps(fill(folder / "sqlite"), default=np.ndarray.tolist)
        (HERE / "answers.json.xz").write_bytes(lzma.compress(text.encode()))
        with tarfile.open(HERE / "data-folder.tar.xz", "w:xz") as archive:
            archive.add(folder / "sqlite" / "data", ".")
        with Redis(folder / "server") as redis:
            fill(folder / "redis", redis.url)
            redis.client.save()
        shutil.copy(folder / "server" / "dump.rdb", HERE)
