"""The one way that work is spread over samples, cells and chromosomes."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # step, tasks done, tasks in all


class Workers:
    """Runs tasks on threads: the costly calls (zlib, Arrow, BLAS, sorting) all release the GIL."""

    def __init__(self, jobs: int | None = None, progress: Progress | None = None) -> None:
        self.jobs = jobs or min(os.cpu_count() or 1, 8)
        self.progress: Progress = progress or (lambda step, done, total: None)

    def here(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """A quick step on large arrays, which are not worth moving: always in this process, and not shown."""
        with ThreadPoolExecutor(self.jobs) as pool:
            return list(pool.map(task, items))

    def map(self, step: str, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`task` of each item, in order. Tasks must be picklable and return all that they find."""
        results: list[Result] = []
        self.progress(step, 0, len(items))
        pool = ThreadPoolExecutor(self.jobs)
        try:
            for result in pool.map(task, items):
                results.append(result)
                self.progress(step, len(results), len(items))
        finally:
            pool.shutdown(cancel_futures=True)
        return results
