"""Sends the largest things that the default limits allow, and reports the memory that each adds
to any one process. Linux only."""

import argparse
import os
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from operator import itemgetter
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks.common import MIDDLE, as_npy, label, random_rows
from benchmarks.scale import watched
from pellucid.jobs.kinds import KINDS
from tests import nets
from tests.live import Process, Service, descendants, frozen

NARROW, WIDE = [20, 40, 20, 2], [2000, 2048, 2048, 10]
FAIR = {"protected": ["x0"], "favourable": "1"}
OPTIONS = dict.fromkeys(["fairness", "mitigate", "validation"], FAIR) | {
    "batch": {"method": "fcp"},
    "compare": {"against": {"model": "other"}},
    "prune": {"keep": 0.5},
}


def _kilobytes(pid, field):
    with suppress(OSError, TypeError):
        return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


@contextmanager
def row(service, case):
    """Prints what the block adds to the list that it is given, and the peak that it caused."""
    before, said = {}, []
    for pid in descendants(service.process.pid):
        with suppress(OSError):
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
            before[pid] = _kilobytes(pid, "VmRSS")
    yield said
    added = max(_kilobytes(pid, "VmHWM") - start for pid, start in before.items())
    print(f"| {case} | {', '.join(map(str, said))} | {added / 1024:,.0f} MiB |", flush=True)


def write_table(path, rows, opener, make):
    """In pieces of 100,000 rows."""
    names = [f"x{column}" for column in range(NARROW[0])]
    with opener(path, pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for _ in range(rows // 100_000):
            writer.write_table(pa.table(list(make((NARROW[0], 100_000))), names))
    return path


def csv_at_the_limit(path, columns):
    values = random_numbers()((columns, 2_000_000 // columns))
    csv.write_csv(pa.table(list(values), [f"x{column}" for column in range(columns)]), path)
    lines = path.read_bytes().partition(b"\n")[2]
    with path.open("ab") as file:
        while file.tell() + len(lines) < 2 << 30:
            file.write(lines)
    return path


def random_numbers(seed=0):
    random = np.random.default_rng(seed)
    return lambda shape: random.normal(size=shape).round(6)


def add_models(service):
    service.upload(nets.mlp(NARROW), name="narrow")
    service.upload(nets.mlp(NARROW, seed=1), name="other")


def upload(service, path):
    with path.open("rb") as file:
        return service.post("/datasets", data=file, timeout=1800)


def at_once(service, count, body):
    def send(_):
        with service.post("/explain/fcp", data=body, stream=True) as reply:
            return size_of(reply) and reply.status_code

    with ThreadPoolExecutor(count) as pool:
        statuses = Counter(pool.map(send, range(count)))
    return [f"{number} got {status}" for status, number in sorted(statuses.items())]


def size_of(reply):
    return sum(map(len, reply.iter_content(1 << 20)))


def uploads(service, folder):
    zeros = write_table(folder / "zeros.parquet", 12_000_000, pq.ParquetWriter, np.zeros)
    with row(service, "A Parquet file of 1.9 GB of zeros") as said:
        said.append(upload(service, zeros).status_code)
    for columns in (4000, NARROW[0]):
        text = csv_at_the_limit(folder / "rows.csv", columns)
        with row(service, f"A CSV file of 2 GiB, with {columns:,} columns") as said:
            said.append((reply := upload(service, text)).status_code)
    with row(service, "Submitting each kind of job on the latter, with no worker") as said:
        given = {"model": "narrow", "dataset": reply.json()["dataset_id"]}
        with frozen(descendants(service.role_pid("worker"))):
            for kind in KINDS:
                start, body = time.perf_counter(), given | OPTIONS.get(kind.name, {})
                answer = service.post(kind.path, json=body)
                said.append(
                    f"{kind.name} {answer.status_code} in {time.perf_counter() - start:.1f} s"
                )
                if answer.ok:
                    service.delete(f"/jobs/{answer.json()['job_id']}")


def requests(service, _):
    rows = nets.Graph().normal(470_000, NARROW[0])
    body = orjson.dumps({"model": "narrow", "instances": rows}, option=orjson.OPT_SERIALIZE_NUMPY)
    with row(service, f"Eight FCP bodies of {len(body) / 1e6:.0f} MB at once") as said:
        said += at_once(service, 8, body)
    asked = {"model": "narrow", "instances": rows[:2300], "layers": "all"}
    body = orjson.dumps(asked, option=orjson.OPT_SERIALIZE_NUMPY)
    with row(service, f"Sixteen of {len(body) / 1e6:.1f} MB with `layers=all`") as said:
        said += at_once(service, 16, body)


def wide_result(service, _):
    service.upload(nets.mlp(WIDE), name="wide")
    blobs = service.settings["data_dir"] / "blobs"
    before = set(blobs.iterdir())
    job = service.submit("importance", model="wide", instances=np.eye(10, WIDE[0]).tolist())
    assert service.wait(job, 1800)["status"] == "succeeded"
    stored = sum(path.stat().st_size for path in set(blobs.iterdir()) - before)
    about = f"Importance on a {'-'.join(map(str, WIDE))} model, stored in {stored / 1e6:.0f} MB"
    for case, path in [(f"{about}: all of it", "result?include=all"), ("Its report", "report")]:
        with row(service, case) as said, service.get(f"/jobs/{job}/{path}", stream=True) as reply:
            said += [reply.status_code, f"{size_of(reply) / 1e6:.1f} MB"]


@contextmanager
def on_core(core, process):
    """Started there, a worker knows that it has one core, and runs one thread."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [sorted(every)[core]])
    with process:
        os.sched_setaffinity(0, every)
        yield process


def many_rows(_, folder):
    """Each worker gets one core, or a lone one would use the other's with its threads."""
    with on_core(0, Service(folder / "first", api_processes=1, worker_processes=1)) as service:
        add_models(service)
        one_against_two(service, folder)


def one_against_two(service, folder):
    file = write_table(folder / "many.parquet", 10_000_000, pq.ParquetWriter, random_numbers(1))
    many = {"model": "narrow", "dataset": upload(service, file).json()["dataset_id"]}
    middle = {"model": service.upload(nets.mlp(MIDDLE))}
    middle["dataset"] = service.upload_data(as_npy(random_rows(200_000, MIDDLE[0])))
    jobs = {
        f"{kind.capitalize()}, ten million rows": (kind, many | OPTIONS.get(kind, {}))
        for kind in ("importance", "batch", "fairness", "compare", "faithfulness")
    } | {f"CVT, 200,000 rows of {label(MIDDLE, 'Relu')}": ("cvt", middle)}

    def run(kind, body):
        """The better of two, since the first is slowed by memory that the machine never used."""
        return min((once(kind, body) for _ in range(2)), key=itemgetter(0))

    def once(kind, body):
        job, seconds, _ = watched(service, kind, every=1, **body)
        result = service.result(job)
        service.delete(f"/jobs/{job}")
        return seconds, result

    with on_core(1, Process(folder / "second", "worker", **service.settings)):
        on_two = [run(*job) for job in jobs.values()]
    for (case, job), (two, shared) in zip(jobs.items(), on_two, strict=True):
        with row(service, f"{case}, on one worker with one core and on two") as said:
            one, alone = run(*job)
            assert shared == alone
            said.append(f"{one:.1f} s and {two:.1f} s: {one / two:.2f}x")


CASES = {case.__name__: case for case in (uploads, requests, wide_result, many_rows)}


def measure(folder, names=CASES):
    with Service(folder, api_processes=2, worker_processes=1) as service:
        add_models(service)
        print("| Case | Outcome | Most added to one process |\n|---|---|---|")
        for name in names:
            CASES[name](service, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"by default all of {', '.join(CASES)}")
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), parser.parse_args().cases or CASES)
