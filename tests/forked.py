"""Commands that are forked from a process which has made their imports, and so start sooner."""

import fcntl
import multiprocessing
import os
import runpy
import subprocess
import sys
from importlib import import_module
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

_CONTEXT = multiprocessing.get_context("forkserver")


def compile_in_turns(first):
    """In a new checkout each process compiles another method's kernels, and loads the rest."""
    names = ["cvt", "fcp", "shapley"] * 2
    for name in names[first % 3 :][:3]:
        method = import_module(f"pellucid.methods.{name}")
        with Path(method.__file__).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            method.warm_up()


def start_forkserver(folder):
    """Unless it runs, and with the variables that `pellucid serve` sets before its imports."""
    early = {"PYTHONPATH": str(Path(__file__).parent.parent), "OPENBLAS_NUM_THREADS": "1"}
    early |= {"PROMETHEUS_MULTIPROC_DIR": str(folder)}
    _CONTEXT.set_forkserver_preload(["tests.forked_imports"])
    with mock.patch.dict(os.environ, early):
        forkserver.ensure_running()


class Forked(_CONTEXT.Process):
    """`python -m MODULE COMMAND`, with as much of a `Popen` as the tests use."""

    def __init__(self, module, command, environment, folder, log_file):
        super().__init__(target=_run, args=(module, command, environment, folder, log_file))
        self.start()

    def poll(self):
        return self.exitcode

    def send_signal(self, number):
        if self.exitcode is None:
            os.kill(self.pid, number)

    def wait(self, seconds):
        self.join(seconds)
        if self.exitcode is None:
            raise subprocess.TimeoutExpired("pellucid", seconds)
        return self.exitcode


def _run(module, command, environment, folder, log_file):
    os.environ.clear()
    os.environ.update({"PELLUCID_WORKER_NICE": "0"} | environment)  # or other tests would starve it
    os.chdir(folder)
    with log_file.open("ab") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    sys.argv[1:] = [command]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
