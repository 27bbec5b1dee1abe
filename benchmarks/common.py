"""What the benchmarks share."""

import io
import time
from typing import NamedTuple

import numpy as np

SMALL, MIDDLE, LARGE = NETWORKS = (20, 40, 20, 2), (64, 128, 128, 10), (200, 400, 200, 2)
ACTIVATIONS = ("Relu", "Tanh")


class Line(NamedTuple):
    """A line of a report. Times are in seconds; text is shown as it is."""

    work: str
    ours: float | str
    baseline: float | str = ""
    ratio: str | None = None
    """By default, how many times faster than the baseline."""

    def __str__(self):
        timed = isinstance(self.baseline, float)
        ratio = self.ratio or (f"{self.baseline / self.ours:,.1f}x" if timed else "")
        return f"| {self.work} | {duration(self.ours)} | {duration(self.baseline)} | {ratio} |"


def duration(seconds):
    if isinstance(seconds, str):
        return seconds
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):,g} {unit}"


def label(widths, activation):
    return f"{'-'.join(map(str, widths))}, {'ReLU' if activation == 'Relu' else 'tanh'}"


def best_time(work, budget=1.0, clock=time.process_time):
    """The least time of up to five runs within the budget, and the answer."""
    times = []
    while len(times) < 5 and sum(times) < budget:
        start = clock()
        answer = work()
        times.append(clock() - start)
    return min(times), answer


def wall_time(work, budget=2.0):
    return best_time(work, budget, time.perf_counter)


def random_rows(count, columns):
    return np.random.default_rng(0).standard_normal((count, columns), np.float32)


def as_npy(rows):
    np.save(file := io.BytesIO(), rows)
    return file.getvalue()
