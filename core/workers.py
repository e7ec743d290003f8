"""The one way that work is spread over samples, cells and chromosomes: on this machine, or on a Dask cluster."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import threadpool_limits

if TYPE_CHECKING:
    from cislink.core.step_cache import StepCache

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # step, tasks done, tasks in all
_MOST_JOBS = 8


def _timed(task: Callable[[Item], Result], item: Item) -> tuple[Result, float]:
    began = time.perf_counter()
    return task(item), time.perf_counter() - began


def _cores() -> int:
    """Those that this process may use, which on a shared node are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Runs tasks on threads by default: the costly calls (zlib, Arrow, BLAS, sorting) all release the GIL."""

    def __init__(
        self,
        jobs: int | None = None,
        progress: Progress | None = None,
        scheduler: str | None = None,
        cache: StepCache | None = None,
    ) -> None:
        self.jobs = jobs or min(_cores(), _MOST_JOBS)
        self.progress: Progress = progress or (lambda step, done, total: None)
        self._scheduler, self._cache = scheduler, cache

    def here(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """A quick step on large arrays, which are not worth moving: always in this process, and not shown."""
        with ThreadPoolExecutor(self.jobs) as pool:
            return list(pool.map(task, items))

    @contextmanager
    def meanwhile(self, task: Callable[[], None]) -> Iterator[None]:
        """Does `task` during the block, whose serial steps would leave a core idle."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(task)
            if self.jobs == 1:
                future.result()
            yield
            future.result()

    def map(self, step: str, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`task` of each item, in order. Tasks must be picklable, and return all that they find."""
        cache = self._cache
        self.progress(step, 0, len(items))
        keys = self.here(cache.keyer(task), items) if cache else []
        results: dict[int, Any] = cache.recall(keys) if cache else {}
        left = {place: item for place, item in enumerate(items) if place not in results}
        with closing(self._finishing(partial(_timed, task), left)) as finished:
            for place, (result, seconds) in finished:
                results[place] = result
                if cache:
                    cache.keep(keys[place], result, seconds)
                self.progress(step, len(results), len(items))
        self.progress(step, len(items), len(items))
        return [results[place] for place in range(len(items))]

    def _finishing(self, task: Callable[[Any], Any], items: dict[int, Any]) -> Generator[tuple[int, Any]]:
        if self._scheduler and items:
            from cislink.core.cluster import finishing_on_cluster

            yield from finishing_on_cluster(self._scheduler, task, items)
            return
        pool = ThreadPoolExecutor(self.jobs)
        try:
            # In order, so that of several bad files the same one is always reported.
            with threadpool_limits(1):  # BLAS's own threads would only fight these for the cores
                yield from zip(items, pool.map(task, items.values()), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)
