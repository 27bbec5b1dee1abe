"""`helm test`: FCP and a CVT job on the bundled Iris model, which is deleted afterwards."""

import json
import os
import sys
import time
import uuid
from contextlib import ExitStack
from importlib.resources import files
from urllib.request import Request, urlopen

ROWS = [[5.1, 3.5, 1.4, 0.2], [7.0, 3.2, 4.7, 1.4], [6.3, 3.3, 6.0, 2.5], [5.8, 2.7, 5.1, 1.9]]
PATIENCE_SECONDS = 240  # a worker may have to be scaled up from none


def call(method, path, body=None):
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = {"Content-Type": "application/octet-stream"}
    if key := os.environ.get("KEY"):
        headers["Authorization"] = f"Bearer {key.strip()}"
    request = Request(os.environ["URL"] + path, data, headers, method=method)
    with urlopen(request, timeout=90) as reply:
        return json.loads(reply.read() or "null")


with ExitStack() as afterwards:
    # A name of its own gives the model an id of its own, so no user's copy is deleted.
    name = f"helm-test-{uuid.uuid4()}"
    call("POST", f"/models?name={name}", (files("pellucid") / "demo/iris.onnx").read_bytes())
    afterwards.callback(call, "DELETE", f"/models/{name}")
    asked = {"model": name, "instances": ROWS}
    print("FCP:", call("POST", "/explain/fcp", asked)["explanations"][0]["compositions"])

    job = "/jobs/" + call("POST", "/explain/cvt", asked)["job_id"]
    afterwards.callback(call, "DELETE", job)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (state := call("GET", job))["status"] != "succeeded":
        if state["error"] or time.monotonic() > deadline:
            call("POST", f"{job}/cancel")
            sys.exit(f"The job did not succeed: {state['error'] or 'no worker finished it.'}")
        time.sleep(0.5)
    print("CVT:", call("GET", f"{job}/result")["feature_importance"])
