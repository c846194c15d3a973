"""The threads that run kernels."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(int(os.environ.get("NUMBA_NUM_THREADS") or _CORES), 16)

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def threads(workers: int = THREADS) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(function: Callable[[T], R], items: Iterable[T], workers: int = THREADS) -> Generator[R]:
    """`map`, in order, working only a few items ahead so that memory stays bounded."""
    started: deque[Future[R]] = deque()
    with threads(workers) as pool:
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > workers:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
