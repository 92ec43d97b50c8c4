"""Serial kernels on a pool of threads. Numba's own `parallel=True` is unsafe under fork and threads."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import count
from numbers import Integral
from typing import TypeVar

from nearkin.runtime.cores import usable_cores
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import reporter

T = TypeVar("T")

_limit: ContextVar[int | None] = ContextVar("n_jobs", default=None)


def thread_count(n_jobs: int | None) -> int:
    """None is that of `limited_to`, or else every usable core; -1 is every core, -2 one fewer, and so on."""
    if n_jobs is None:
        return _limit.get() or usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(
            f"The number of threads (jobs or n_jobs) must be a whole number other than 0, not {n_jobs!r}."
        )
    return int(n_jobs) if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs)


@contextmanager
def limited_to(n_jobs: int | None) -> Iterator[None]:
    """Inside, all work that is given no number of threads takes this one."""
    token = _limit.set(_limit.get() if n_jobs is None else thread_count(n_jobs))
    try:
        yield
    finally:
        _limit.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    # Threads start only when needed, so the cap costs nothing.
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix="nearkin")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_chunks(task: Callable[[int, int], T], total: int, size: int, n_jobs: int | None = None) -> list[T]:
    """Call `task(start, stop)` on consecutive chunks of `range(total)`; results come in order.

    The calling thread takes chunks too, and sees Ctrl-C between them: keep a chunk well under a second.
    """
    if total <= size:
        return [task(0, total)]
    chunks = -(-total // size)
    results: dict[int, T] = {}
    tickets = count()
    stopped, limit = False, _limit.get()

    def drain(report: Callable[[int, int], None]) -> None:
        nonlocal stopped
        try:
            with limited_to(limit):
                while not stopped and (chunk := next(tickets)) < chunks:
                    results[chunk] = task(chunk * size, min(total, (chunk + 1) * size))
                    report(len(results), chunks)
        finally:
            stopped = True

    helpers = [_pool().submit(drain, lambda *_: None) for _ in range(min(thread_count(n_jobs), chunks) - 1)]
    try:
        drain(reporter())
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[chunk] for chunk in range(chunks)]
