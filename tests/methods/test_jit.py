"""Kernels are compiled once, and never outlive their source."""

import os
import shutil
import subprocess
import sys

import pytest

PROGRAM = """
from pellucid.methods.jit import compiled
from parts.factor import factor

@compiled
def scale(x):
    return factor() * x

print(scale(21), "loaded" if scale.stats.cache_hits else "compiled")
"""
PART = """
from pellucid.methods.jit import inlined

@inlined
def factor():
    return {}
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/factor.py").write_text(PART.format(2))
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(cache):
        command = [sys.executable, "-B", tmp_path / "program.py"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        return subprocess.check_output(command, env=environment, text=True).strip()

    return run


def test_a_copy_of_the_cache_serves_until_an_inlined_file_changes(start, tmp_path):
    assert start("built") == "42 compiled"
    shutil.copytree(tmp_path / "built", tmp_path / "copy")
    assert start("copy") == "42 loaded"

    (tmp_path / "parts/factor.py").write_text(PART.format(3))

    assert start("copy") == "63 compiled"


def test_kernels_run_where_no_cache_can_be_made(start, tmp_path):
    assert start("program.py/cache") == "42 compiled"
    assert not list(tmp_path.rglob("*.nbc"))
