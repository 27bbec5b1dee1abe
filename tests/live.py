"""Real Redis and real `pellucid serve | api | worker` processes, for tests and benchmarks.

with Service(tmp_path) as service:  # SQLite; or Service(tmp_path, redis_url=redis.url)
    model_id = service.upload("sklearn_multiclass")
    service.post("/explain/fcp", json={"model": model_id, "instance": [1, 2, 3, 4]})
"""

import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import redis
import requests

ROOT = Path(__file__).parent.parent
CORPUS = ROOT / "tests" / "corpus"
KERNELS = os.environ.get("NUMBA_CACHE_DIR") or str(Path.home() / ".cache" / "pellucid")
"""For a process with another home, which would compile them again."""
ENDED = ("succeeded", "failed", "cancelled")


def until(condition, seconds=60, every=0.05):
    """Wait for `condition()` to be true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not true after {seconds} s: {condition}")
        time.sleep(every)
    return value


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def processes():
    """The parent and the resident kilobytes of each living process."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return {
        int(pid): (int(parent), int(rss)) for pid, parent, rss, state in rows if state[0] != "Z"
    }


def descendants(pid):
    parents = {child: parent for child, (parent, _) in processes().items()}
    found = [pid]
    for ancestor in found:
        found += [child for child, parent in parents.items() if parent == ancestor]
    return found[1:]


@contextmanager
def frozen(pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


class Server:
    """It runs within `with`, from its `start()` to its `kill()`."""

    @contextmanager
    def closed(self):
        self.kill()
        try:
            yield
        finally:
            self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Redis(Server):
    """A Redis server with an append-only file, on a free port."""

    def __init__(self, folder, *arguments):
        self.folder, self.arguments, self.port = Path(folder), arguments, free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        command += ["--appendonly", "yes", "--dir", self.folder, "--logfile", "redis.log"]
        self.process = subprocess.Popen([*command, *self.arguments])
        until(self._answers)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def silent(self):
        return frozen([self.process.pid])

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


class Process(Server):
    """One `pellucid` command. Settings are keyword arguments; `module` can replace the program."""

    python = sys.executable
    fork = None
    """What the tests put in place of a new interpreter, unless they ask for a `fresh` one."""

    def __init__(self, folder, command, *, module="pellucid", fresh=False, **settings):
        self.folder, self.command, self.module = Path(folder), command, module
        self.folder.mkdir(parents=True, exist_ok=True)
        self.settings = {"data_dir": self.folder / "data", "port": 0, **settings}
        self.log_file, self.fresh = self.folder / f"{command}.log", fresh

    @property
    def environment(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PELLUCID_")}
        own = {f"PELLUCID_{k.upper()}": str(v) for k, v in self.settings.items() if v is not None}
        return {**inherited, "PYTHONPATH": str(ROOT), **own}

    def spawn(self):
        with self.log_file.open("ab") as log:
            self._log_start = log.tell()
            if self.fork and not self.fresh:
                where = self.environment, self.folder, self.log_file
                self.process = self.fork(self.module, self.command, *where)
                return self
            self.process = subprocess.Popen(
                [self.python, "-P", "-m", self.module, self.command],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def start(self):
        """Spawn it and wait until it is ready. The first start ever compiles the kernels."""
        self.spawn()
        try:
            until(self._ready, 600)
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self, number=signal.SIGTERM):
        """Signal it, and return its exit code."""
        self.process.send_signal(number)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        family = descendants(self.process.pid) if self.process.poll() is None else []
        self.stop(signal.SIGKILL)
        until(lambda: not set(family) & set(processes()))

    @property
    def output(self):
        """All that it has written since it was last spawned."""
        return self.log_file.read_bytes()[self._log_start :].decode(errors="replace")

    def events(self, name, /, **fields):
        """The log lines of one event that have these fields."""
        lines = [line for line in self.output.split("\n")[:-1] if line.startswith("{")]
        wanted = {"event": name, **fields}.items()
        return [line for line in map(json.loads, lines) if wanted <= line.items()]

    def role_pid(self, role):
        """The pid of gunicorn's ("api") or Celery's ("worker") main process."""
        return self.events("process started", role=role)[-1]["pid"]

    def _ready(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"pellucid {self.command} ended:\n{self.output}")
        return self.command == "api" or self.events("worker ready")


class Service(Process):
    """`pellucid serve` or `pellucid api`, with a client that sends the first of its `api_keys`."""

    def __init__(self, folder, command="serve", **settings):
        super().__init__(folder, command, **settings)
        self.key = settings.get("api_keys", "").split(",")[0]

    def request(self, method, path, headers=None, **options):
        own = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        options = {"headers": own | (headers or {}), "timeout": 120, **options}
        return requests.request(method, self.url + path, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def upload(self, model, **metadata):
        """Upload ONNX bytes, or a case of the corpus by name, and return the model's id."""
        files = [("model", model)]
        if isinstance(model, str):
            files = [("model", (CORPUS / model / "model.onnx").read_bytes())]
            sidecars = (CORPUS / model).glob("*.data")
            files += [("external_data", (path.name, path.read_bytes())) for path in sidecars]
        reply = self.post("/models", files=files, data={"metadata": json.dumps(metadata)})
        assert reply.ok, reply.text
        return reply.json()["model_id"]

    def upload_data(self, data, content_type=None):
        reply = self.post("/datasets", data=data, headers={"Content-Type": content_type})
        assert reply.ok, reply.text
        return reply.json()["dataset_id"]

    def submit(self, kind, **body):
        """Start a job and return its id."""
        reply = self.post(f"/explain/{kind}", json=body)
        assert reply.status_code == 202, reply.text
        return reply.json()["job_id"]

    def job(self, job_id):
        return self.get(f"/jobs/{job_id}").json()

    def wait(self, job_id, seconds=120):
        """The job, once it has ended."""
        return until(lambda: (job := self.job(job_id)).get("status") in ENDED and job, seconds)

    def result(self, job_id, **query):
        job = self.wait(job_id)
        assert job["status"] == "succeeded", job
        return self.get(f"/jobs/{job_id}/result", params=query).json()

    def metric(self, series):
        found = re.search(rf"^{re.escape(series)} (.+)$", self.get("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0

    def _ready(self):
        if not (super()._ready() and (found := re.search(r"ready at (\S+)", self.output))):
            return False
        self.url = found[1]
        self.settings["port"] = self.url.rpartition(":")[2]  # a restart keeps the address
        return self.get("/v2/health/ready").json().get("code") != "compiling"
