"""Every feature through each interface, on a small and a large input. Wall-clock time.

The interfaces must give the same numbers.
"""

import io
import json
import subprocess
import sys
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import pellucid
from benchmarks.common import duration, random_rows, wall_time
from benchmarks.service import run_job, running
from pellucid.reader import read_network
from pellucid.structs import to_json
from tests import nets

SIZES = {(13, 32, 16, 3): (1000, 1), (90, 256, 96, 5): (100_000, 200)}
"""For each network, the rows of its data set and of a synchronous request."""
FAIR = {"protected": ["x0"], "favourable": ["1"]}
JOBS = {
    "cvt": ({}, "feature_importance"),
    "importance": ({}, "feature_importance"),
    "fairness": (FAIR, "protected"),
    "faithfulness": ({}, "rankings"),
    "batch": ({"method": "fcp"}, "mean_absolute"),
    "compare": ({}, "changes"),
    "mitigate": (FAIR, "candidates"),
    "prune": ({"keep": 0.5}, "candidates"),
    "validation": (FAIR, "importance"),
}
"""The options of each, and the field of its result that is compared."""


class Feature(NamedTuple):
    """The work through each interface that has it."""

    name: str
    library: Callable | None = None
    command: Callable | None = None
    http: Callable | None = None
    answers: Callable | None = None
    """From what those return, some JSON values whose numbers must agree."""

    def times(self):
        runs = [work and wall_time(work) for work in (self.library, self.command, self.http)]
        if self.answers:
            first, *others = map(numbers, self.answers(*(run[1] for run in runs if run)))
            assert first, self.name
            for other in others:
                np.testing.assert_allclose(other, first, 1e-4, 1e-5, err_msg=self.name)
        return [run and run[0] for run in runs]


def numbers(value):
    if isinstance(value, dict | list):
        inside = [value[key] for key in sorted(value)] if isinstance(value, dict) else value
        return [number for each in inside for number in numbers(each)]
    return [value] if isinstance(value, int | float) else []


def table_bytes(write, rows, names):
    write(pa.table(list(rows.T), names), file := io.BytesIO())
    return file.getvalue()


def checked(reply):
    assert reply.ok, reply.text
    return reply


class Case:
    """A model and its rows: in memory, as files, and in the service."""

    def __init__(self, service, model, rows, request_rows=1):
        self.service, self.model, self.network = service, model, read_network(model)
        self.rows, self.few, self.out = rows, rows[:request_rows], service.folder / "out.json"
        self.model_file, self.model_id = self.file("m.onnx", model), service.upload(model, name="m")
        self.few_file, self.parquet = self.table("few.csv", self.few), self.table("d.parquet", rows)
        self.dataset = service.upload_data(self.parquet.read_bytes())

    def file(self, name, content):
        (path := self.service.folder / name).write_bytes(content)
        return path

    def table(self, name, rows):
        write = csv.write_csv if name.endswith("csv") else parquet.write_table
        return self.file(name, table_bytes(write, rows, list(self.network.column_names)))

    def command(self, name, *arguments):
        line = [sys.executable, "-m", "pellucid", name, self.model_file, *arguments]
        return lambda: subprocess.run(line, check=True, capture_output=True)

    def post(self, path, body, **headers):
        text = body if isinstance(body, bytes) else json.dumps(body).encode()
        return lambda: checked(self.service.post(path, data=text, headers=headers))

    def reading(self):
        service, fresh = self.service, count(1)

        def ingest(file):
            checked(service.delete(f"/datasets/{service.upload_data(file.read_bytes())}"))

        yield Feature(
            "Read a model",
            lambda: read_network(self.model),
            self.command("inspect"),
            lambda: service.upload(self.model, name=f"m{next(fresh)}"),
        )
        for name, file in (("CSV", "e.csv"), ("Parquet", "e.parquet")):
            path = self.table(file, self.rows[::-1])
            read, upload = (lambda f=f, p=path: f(p) for f in (pellucid.read_table, ingest))
            yield Feature(f"Read {name}", read, None, upload)

    def fcp(self, layers="output"):
        body = {"model": self.model_id, "layers": layers, "instances": self.few.tolist()}
        return Feature(
            f"FCP, {layers} layers",
            lambda: pellucid.fcp(self.network, self.few, layers=layers),
            self.command("fcp", self.few_file, "--layers", layers, "-o", self.out),
            self.post("/explain/fcp", body),
            self.first_rows("compositions"),
        )

    def shapley(self):
        one, typical = self.few[:1], self.table("typical.csv", self.rows[-100:])
        body = {"model": self.model_id, "instances": one.tolist()}
        body["reference"] = self.service.upload_data(typical.read_bytes())
        flags = "--limit", "1", "--reference", typical, "-o", self.out
        return Feature(
            "Shapley values, one row",
            lambda: pellucid.shapley(self.network, one, reference=self.rows[-100:]),
            self.command("shapley", self.few_file, *flags),
            self.post("/explain/shapley", body),
            self.first_rows("contributions"),
        )

    def first_rows(self, field):
        def answers(result, _, reply):
            texts = to_json(result.reply()), self.out.read_bytes(), reply.content
            return [json.loads(text)["explanations"][0][field] for text in texts]

        return answers

    def kserve(self):
        few = self.few
        explain = self.post("/v1/models/m:explain", {"instances": few.tolist()})
        yield Feature("KServe V1 explain", http=explain)
        tensor = {"name": "x", "shape": few.shape, "datatype": "FP32"}
        tensor["parameters"] = {"binary_data_size": few.size * 4}
        head = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}}).encode()
        length = {"Inference-Header-Content-Length": str(len(head))}
        infer = self.post("/v2/models/m/infer", head + few.astype("f").tobytes(), **length)
        yield Feature("V2 infer, binary", http=infer)

    def job(self, kind):
        (options, field), out = JOBS[kind], self.out
        flags = [w for key, value in options.items() for w in (f"--{key}", str(np.ravel(value)[0]))]
        given, body = dict(options), {"model": self.model_id, "dataset": self.dataset, **options}
        if kind == "batch":
            given["output"] = out = self.service.folder / "out.parquet"
        if kind in ("mitigate", "prune"):
            flags += "--save", self.service.folder / "new.onnx"
        if kind == "compare":
            given["against_data"] = shifted = self.rows + np.eye(self.rows.shape[1])[0]
            flags += "--against-data", (file := self.table("shifted.parquet", shifted))
            body["against"] = {"dataset": self.service.upload_data(file.read_bytes())}

        def answers(result, _, job_id):
            texts = [result.to_json(), *([out.read_bytes()] if out == self.out else [])]
            return [each[field] for each in (*map(json.loads, texts), self.service.result(job_id))]

        return Feature(
            f"{'CVT' if kind == 'cvt' else kind.title()} job",
            lambda: getattr(pellucid, kind)(self.network, self.rows, **given),
            self.command(kind, self.parquet, *flags, "-o", out),
            lambda: run_job(self.service, kind, **body),
            answers,
        )

    def report(self):
        result = pellucid.cvt(self.network, some := self.rows[:1000])
        job_id = run_job(self.service, "cvt", model=self.model_id, instances=some.tolist())
        return Feature(
            "CVT report",
            lambda: pellucid.report(result).html,
            http=lambda: checked(self.service.get(f"/jobs/{job_id}/report")),
        )


def side_by_side(title, *cases):
    """A table with the times of each case's features in each cell."""
    yield f"\n| {title} | Library | Command line | HTTP | HTTP over library |\n|---{'|--:' * 4}|"
    times = {}
    for feature in (feature for case in cases for feature in case):
        times.setdefault(feature.name, []).append(feature.times())
    for name, by_case in times.items():
        cells = [" / ".join(map(duration, filter(None, own))) for own in zip(*by_case, strict=True)]
        ratios = (f"{http / library:.1f}" for library, _, http in by_case if name.endswith("job"))
        yield f"| {name} | {' | '.join(cells)} | {' / '.join(ratios)} |"


def features(service, widths, data_rows, request_rows):
    rows = random_rows(data_rows, widths[0]).astype(float).round(4)  # ties, as in real files
    case = Case(service, nets.mlp(widths), rows, request_rows)
    yield from case.reading()
    yield from (case.fcp(), case.fcp("all"), case.shapley(), *case.kserve())
    yield from map(case.job, JOBS)
    yield case.report()


def lines():
    with running() as service:
        cases = (features(service, widths, *sizes) for widths, sizes in SIZES.items())
        yield from side_by_side("Feature, small / large", *cases)
