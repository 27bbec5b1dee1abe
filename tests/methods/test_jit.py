"""Kernels are compiled once, whichever folders are read-only."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
from pellucid.methods.jit import compiled

@compiled
def double(x):
    return 2 * x

print(double(21), "loaded" if double.stats.cache_hits else "compiled")
"""
# Root ignores a folder's mode unless it gives up this capability.
AS_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture
def installed(tmp_path):
    (tmp_path / "installed").mkdir()
    (tmp_path / "installed/program.py").write_text(PROGRAM)
    return tmp_path / "installed"


def start(installed, home, **variables):
    command = [*AS_USER, sys.executable, installed / "program.py"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **variables}
    return subprocess.check_output(command, env=environment, text=True).strip()


def freeze(folder):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o555)


def test_a_read_only_image_uses_its_kernels_and_compiles_once_on_another_cpu(installed, tmp_path):
    assert start(installed, tmp_path / "builder") == "42 compiled"
    freeze(installed)

    assert start(installed, tmp_path / "home") == "42 loaded"
    assert start(installed, tmp_path / "home", NUMBA_CPU_NAME="generic") == "42 compiled"
    assert start(installed, tmp_path / "home", NUMBA_CPU_NAME="generic") == "42 loaded"
    assert list((tmp_path / "home").rglob("*.nbc"))


def test_kernels_run_where_nothing_can_be_written(installed):
    freeze(installed)

    assert start(installed, installed) == "42 compiled"
    assert not list(installed.rglob("*.nbc"))
