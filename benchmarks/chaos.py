"""Runs jobs on three workers while killing processes and servers, and checks every result.

Halfway through, the workers and then the API are replaced, one by one, with another release.
"""

import argparse
import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

import requests

from tests import nets
from tests.live import ENDED, Process, Redis, Service, descendants, npy, until
from tests.s3 import S3

WIDTHS = [20, 40, 20, 2]
_JOBS_BETWEEN_FAULTS = 6


def _insist(service, method, path, **options):
    """Retry as a client should: on 503 and on a broken connection, and on nothing else."""

    def attempt():
        with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            reply = service.request(method, path, **options)
            if reply.status_code != 503:
                reply.raise_for_status()
                return sha256(reply.content).digest() if path.endswith("rows") else reply.json()
        return None

    return until(attempt, 120, every=0.2)


def _outcome(service, job_id):
    """Its result, and the digest of its table of rows if it has one."""
    paths = ["result", "rows"][: 1 + _insist(service, "GET", f"/jobs/{job_id}")["has_rows"]]
    return [_insist(service, "GET", f"/jobs/{job_id}/{path}") for path in paths]


def _upgrade(process):
    process.stop()
    process.settings["toy_release"] = "99"
    process.start()


def _disturb(fault, chance, servers, api, workers):
    if server := servers.get(fault):
        with server.closed():
            time.sleep(chance.uniform(0, 2))
        return
    pid = api.role_pid("api") if fault == "api" else chance.choice(workers).role_pid("worker")
    with suppress(ProcessLookupError):
        os.kill(
            chance.choice(descendants(pid) or [pid]) if fault == "task" else pid, signal.SIGKILL
        )


def run(folder, jobs, seed, s3):
    """How many jobs were right, lost and wrong, and the faults that they went through."""
    chance = random.Random(seed)
    rows = nets.Graph(seed).normal(4000, WIDTHS[0]).round(4).tolist()
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(folder / "redis"))
        shared = {"redis_url": redis.url, "lease_seconds": 4, "module": "tests.faulty"}
        servers = {"redis": redis}
        if s3:
            servers["s3"] = server = S3(folder / "s3")
            os.environ.update(server.environment)
            shared["blob_url"] = f"{stack.enter_context(server).url}/blobs"
        api = stack.enter_context(Service(folder / "api", "api", **shared))
        workers = [
            stack.enter_context(Process(folder / f"worker{n}", "worker", **shared))
            for n in range(3)
        ]
        model = api.upload(nets.mlp(WIDTHS))
        dataset = api.upload_data("\n".join(",".join(map(str, row)) for row in rows), "text/csv")
        in_pieces = api.upload_data(npy(nets.Graph(seed).normal(120_000, WIDTHS[0])))
        cases = [
            ("cvt", {"dataset": dataset}),
            ("cvt", {"instances": rows[:300], "top_k": 50}),
            ("importance", {"dataset": dataset}),
            ("batch", {"dataset": in_pieces, "method": "fcp"}),
            ("fairness", {"dataset": in_pieces, "protected": ["x0"], "favourable": "1"}),
            ("toy", {"dataset": dataset, "blocks": 4, "pause": 0.2}),
            ("toy", {"instances": rows[:50], "blocks": 12, "pause": 0.1}),
        ]
        done = [api.wait(api.submit(kind, model=model, **body)) for kind, body in cases]
        calm = [_outcome(api, job["job_id"]) for job in done]

        tally, expected = Counter(right=0, lost=0, wrong=0), {}
        faults, outdated = [], [*workers, api]
        for number in range(1, jobs + 1):
            kind, body = cases[case := chance.randrange(len(cases))]
            sent = {"json": {"model": model, **body}, "headers": {"Idempotency-Key": str(number)}}
            expected[_insist(api, "POST", f"/explain/{kind}", **sent)["job_id"]] = calm[case]
            if number % _JOBS_BETWEEN_FAULTS == 0:
                time.sleep(chance.uniform(0, 0.3))
                faults = faults or chance.sample(
                    kinds := ["task", "worker", "api", *servers], len(kinds)
                )
                _disturb(fault := faults.pop(), chance, servers, api, workers)
                tally[f"killed {fault}"] += 1
            if number > jobs / 2 and number % 3 == 0 and outdated:
                _upgrade(outdated.pop(0))
                tally["upgraded"] += 1

        def status(job_id):
            return _insist(api, "GET", f"/jobs/{job_id}")["status"]

        with suppress(TimeoutError):
            until(lambda: all(status(job_id) in ENDED for job_id in expected), 300, every=1)
        for job_id, result in expected.items():
            if status(job_id) != "succeeded":
                tally["lost"] += 1
            else:
                tally["right" if _outcome(api, job_id) == result else "wrong"] += 1
        tally["duplicated"] = _insist(api, "GET", "/jobs")["total"] - len(cases) - jobs
        return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--s3", action="store_true", help="keep blobs in SeaweedFS, and kill it too"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        outcome = run(Path(scratch), arguments.jobs, arguments.seed, arguments.s3)
    print(", ".join(f"{count} {name}" for name, count in outcome.items()))
    raise SystemExit(outcome["right"] != arguments.jobs or outcome["duplicated"] != 0)
