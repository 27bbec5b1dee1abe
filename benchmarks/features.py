"""Every other feature through each interface, on a small and a large input. Wall-clock time."""

import io
import json
import subprocess
import sys
from itertools import count

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import pellucid
from benchmarks.common import duration, random_rows, wall_time
from benchmarks.service import run_job, running
from pellucid.reader import read_network
from tests import nets

SIZES = {(13, 32, 16, 3): (1000, 1), (90, 256, 96, 5): (100_000, 200)}
"""For each network, the rows of its data set and of a synchronous request."""
JOBS = {
    "cvt": {},
    "importance": {},
    "fairness": {"protected": ["x0"], "favourable": ["1"]},
    "faithfulness": {},
}


def table_bytes(write, rows):
    table = pa.table({f"x{i}": column for i, column in enumerate(rows.T)})
    write(table, file := io.BytesIO())
    return file.getvalue()


def command(*arguments):
    subprocess.run([sys.executable, "-m", "pellucid", *arguments], check=True, capture_output=True)


def checked(reply):
    assert reply.ok, reply.text
    return reply


def features(service, widths, data_rows, request_rows):
    """(name, library call, command's arguments, HTTP call), with None where there is none."""
    model, fresh = nets.mlp(widths), count(1)
    rows = random_rows(data_rows, widths[0]).astype(float).round(4)  # ties, as in real files
    network, few = read_network(model), rows[:request_rows]
    files = {"m.onnx": model, "few.csv": table_bytes(csv.write_csv, few)}
    files["d.csv"] = table_bytes(csv.write_csv, rows)
    files["d.parquet"] = table_bytes(parquet.write_table, rows)
    for name, content in files.items():
        (service.folder / name).write_bytes(content)
    model_file, few_file, *data_files = (service.folder / name for name in files)
    model_id, out = service.upload(model, name="m"), ["-o", service.folder / "out.json"]

    def post(path, body, **headers):
        text = body if isinstance(body, bytes) else json.dumps(body).encode()
        return lambda: checked(service.post(path, data=text, headers=headers))

    def ingest(file):
        dataset = service.upload_data(file.read_bytes())
        checked(service.delete(f"/datasets/{dataset}"))

    def upload():
        return service.upload(model, name=f"m{next(fresh)}")

    yield "Read a model", lambda: read_network(model), ["inspect", model_file], upload
    for name, file in zip(("CSV", "Parquet"), data_files, strict=True):
        yield f"Read {name}", lambda f=file: pellucid.read_table(f), None, lambda f=file: ingest(f)

    instances = {"instances": few.tolist()}
    for layers in ("output", "all"):
        yield (
            f"FCP, {layers} layers",
            lambda layers=layers: pellucid.fcp(network, few, layers=layers),
            ["fcp", model_file, few_file, "--layers", layers, *out],
            post("/explain/fcp", {"model": model_id, "layers": layers, **instances}),
        )
    one, typical = few[:1], service.folder / "typical.csv"
    typical.write_bytes(table_bytes(csv.write_csv, rows[-100:]))
    asked = {"model": model_id, "instances": one.tolist()}
    yield (
        "Shapley values, one row",
        lambda: pellucid.shapley(network, one, reference=rows[-100:]),
        ["shapley", model_file, few_file, "--limit", "1", "--reference", typical, *out],
        post("/explain/shapley", asked | {"reference": service.upload_data(typical.read_bytes())}),
    )
    yield "KServe V1 explain", None, None, post("/v1/models/m:explain", instances)
    tensor = {"name": "x", "shape": few.shape, "datatype": "FP32"}
    tensor["parameters"] = {"binary_data_size": few.size * 4}
    head = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}}).encode()
    length = {"Inference-Header-Content-Length": str(len(head))}
    binary = post("/v2/models/m/infer", head + few.astype(np.float32).tobytes(), **length)
    yield "V2 infer, binary", None, None, binary

    body = {"model": model_id, "dataset": service.upload_data(files["d.parquet"])}
    for kind, options in JOBS.items():
        flags = [word for key, value in options.items() for word in (f"--{key}", *value)]
        yield (
            f"{'CVT' if kind == 'cvt' else kind.title()} job",
            lambda k=kind, o=options: getattr(pellucid, k)(network, rows, **o),
            [kind, model_file, data_files[1], *flags, *out],
            lambda k=kind, o=options: run_job(service, k, **body, **o),
        )
    result, job_id = pellucid.cvt(network, rows[:1000]), run_job(service, "cvt", **body)
    report = f"/jobs/{job_id}/report"
    yield (
        "CVT report",
        lambda: pellucid.report(result).html,
        None,
        lambda: checked(service.get(report)),
    )


def lines():
    yield "\n| Feature, small / large | Library | Command line | HTTP |\n|---|--:|--:|--:|"
    times = {}
    with running() as service:
        for widths, sizes in SIZES.items():
            for name, library, arguments, http in features(service, widths, *sizes):
                works = library, arguments and (lambda a=arguments: command(*a)), http
                times.setdefault(name, []).append([w and wall_time(w)[0] for w in works])
    for name, by_size in times.items():
        cells = (
            " / ".join(map(duration, filter(None, pair))) for pair in zip(*by_size, strict=True)
        )
        yield f"| {name} | {' | '.join(cells)} |"
