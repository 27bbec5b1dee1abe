"""`make bench`, or `make bench ONLY="fcp tau"`: prints the tables of docs/performance.md."""

import sys
from importlib import import_module

from threadpoolctl import threadpool_info

from pellucid.cpus import usable_cpus

PARTS = ("shapley", "fcp", "tau", "service", "scale", "tables", "features", "blocks")

if __name__ == "__main__":
    parts = [import_module(f"benchmarks.{name}") for name in sys.argv[1:] or PARTS]
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(f"{usable_cpus()} CPUs; BLAS kernels: {', '.join(sorted(kernels))}\n")
    print("| Work | Pellucid | Baseline | Ratio |\n|---|--:|--:|--:|")
    for part in parts:
        for line in part.lines():
            print(line, flush=True)
