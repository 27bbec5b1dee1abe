"""Threads for work that releases the GIL, with progress that never waits for it."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from pellucid.methods.analysis import Progress, ignore_progress

ItemT = TypeVar("ItemT")
AnswerT = TypeVar("AnswerT")

_TICK_SECONDS = 0.1


class _Blas:
    """Keeps BLAS to one thread while any pool is at work.

    Its own threads would fight the pool's, and make the rounding depend on their number.
    """

    def __init__(self) -> None:
        self._lock, self._holders = Lock(), 0

    def hold(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit = self._libraries.limit(limits=1, user_api="blas")
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        """Finding them takes longer than a small audit."""
        return ThreadpoolController()


_BLAS = _Blas()


@dataclass(frozen=True)
class Pool:
    """Runs tasks on `threads` threads while the caller's thread reports progress."""

    threads: int = 1
    """With 0 the caller does the work, for what is so short that starting a thread would show."""
    progress: Progress = ignore_progress

    def stages(self, costs: Sequence[float]) -> list["Pool"]:
        """A pool for each of some steps, whose progress adds up to this one's."""
        total = sum(costs)

        def between(start: float, stop: float) -> Progress:
            return lambda done: self.progress(min(start + done * (stop - start), stop, 1.0))

        ends = pairwise(end / total for end in accumulate(costs, initial=0.0))
        return [Pool(self.threads, between(start, stop)) for start, stop in ends]

    def split(self, share: float) -> list["Pool"]:
        """Pools for two stages, of which the first is this share of the work."""
        return self.stages([share, 1 - share])

    def map(self, task: Callable[[ItemT], AnswerT], items: Iterable[ItemT]) -> list[AnswerT]:
        """Every answer, in order. After an error, running tasks are left to end on their own."""
        executor = ThreadPoolExecutor(self.threads or 1, thread_name_prefix="pellucid")
        _BLAS.hold()
        try:
            if not self.threads:
                self.progress(0.0)
                return list(map(task, items))
            futures = [executor.submit(task, item) for item in items]
            answers: list[AnswerT] = []
            while len(answers) < len(futures):
                self.progress(len(answers) / len(futures))
                # Waking for each of many short tasks would take the GIL from them.
                awaited = futures[len(answers)] if futures[-1].done() else futures[-1]
                wait([awaited], _TICK_SECONDS)
                while len(answers) < len(futures) and futures[len(answers)].done():
                    answers.append(futures[len(answers)].result())
            executor.shutdown()  # or the next threads would each take a new heap from malloc
            return answers
        finally:
            _BLAS.release()
            executor.shutdown(wait=False, cancel_futures=True)
