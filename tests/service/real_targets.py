"""Schemathesis hooks that aim most generated requests at things that exist."""

import os
import zlib

import schemathesis

JOBS, DATASET = os.environ["FINISHED_JOBS"].split(), os.environ["DATASET_ID"]
ROWS = [[5.1, 3.5, 1.4, 0.2], [6.7, 3.0, 5.2, 2.3], [5.9, 3.0, 4.2, 1.5]]
TENSOR = {"name": os.environ["INPUT_NAME"], "datatype": "FP32", "shape": [3, 4], "data": ROWS}


@schemathesis.hook
def before_call(context, case, kwargs):
    """The choice depends on the case alone, so that a failure can be replayed."""
    dice = zlib.crc32(repr([case.path_parameters, case.query, case.body]).encode())
    if case.method == "DELETE" or case.path.endswith("load"):
        case.path_parameters = {name: f"x{v}" for name, v in case.path_parameters.items()}
    elif dice % 8:
        real = {"model": "iris", "name": "iris", "dataset": DATASET, "version": "1"}
        real["job_id"] = JOBS[dice // 8 % len(JOBS)]
        for parameters in (case.path_parameters, case.query if case.method == "GET" else None):
            for name in real.keys() & (parameters or {}):
                parameters[name] = real[name]
        if isinstance(case.body, dict) and case.media_type == "application/json":
            case.body = aimed(case.path, case.body, own_rows=dice // 64 % 4 == 0)


def aimed(path, body, own_rows):
    """The generated options, with a real model and, unless `own_rows`, with real rows."""
    model = {"model": "iris"} if path.startswith(("/explain", "/repair")) else {}
    if own_rows:
        return body | model
    options = {k: v for k, v in body.items() if k not in ("instance", "instances", "dataset")}
    if path.endswith("/infer"):
        return options | {"inputs": [TENSOR]}
    if "figures" in path:
        return options | model | {"instance": ROWS[0]}
    if "shapley" in path:
        options["reference"] = DATASET
    is_job = model and "fcp" not in path and "shapley" not in path
    return options | model | ({"dataset": DATASET} if is_job else {"instances": ROWS})
