"""Reaching a cluster, and waiting for its work."""

import logging
import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, LocalCluster
from distributed.deploy.utils import nprocesses_nthreads

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import reporter
from nearkin.runtime.threads import thread_count

PATIENCE = 5
"""Seconds to wait for a scheduler to answer, and then for it to have a worker."""


class _ImpatientClient(Client):  # type: ignore[misc]
    def start(self, **options: Any) -> None:
        # Dask's own timeout covers connecting, and then waits for ever on a port that accepts but is silent.
        super().start(callback_timeout=PATIENCE + 1, **options)


@contextmanager
def local_cluster(workers: int, threads: int, **options: Any) -> Iterator[LocalCluster]:
    """Worker processes that only this machine can reach, with no dashboard."""
    # Dask sets its workers' variables in this process too, where OMP_NUM_THREADS=1 would slow every search.
    own = {name: os.environ.get(name) for name in dask.config.get("distributed.nanny.pre-spawn-environ")}
    try:
        with LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # else its health page claims port 8787
            silence_logs=logging.CRITICAL,
            **options,
        ) as cluster:
            _restore(own)
            yield cluster
    finally:
        _restore(own)  # a worker may have been started again


def _restore(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _leave_ctrl_c_to_the_client() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def connect(address: str, n_jobs: int | None = None) -> Iterator[Client]:
    """A client of the scheduler at `address`. "local" starts one on this machine, with `n_jobs` threads."""
    with ExitStack() as stack:
        if address == "local":
            cluster = stack.enter_context(local_cluster(*nprocesses_nthreads(thread_count(n_jobs))))
            client = stack.enter_context(Client(cluster, set_as_default=False))
            client.run(_leave_ctrl_c_to_the_client)
            yield client
            return
        try:
            client = stack.enter_context(_ImpatientClient(address, timeout=PATIENCE, set_as_default=False))
        except (OSError, ValueError) as cause:
            raise InputError(
                f"No Dask scheduler answers at {address!r} ({str(cause) or 'timed out'}). Start one with "
                "'dask scheduler' and give its address, such as tcp://HOST:8786, or give 'local'."
            ) from cause
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as cause:
            raise InputError(
                f"The scheduler at {address!r} has no workers. Start some with 'dask worker ADDRESS'."
            ) from cause
        yield client


def threads_of(client: Client) -> int:
    return max(1, sum(client.nthreads().values()))


def results(futures: Iterable[Future], total: int, ahead: int | None = None) -> Iterator[Any]:
    """The results in order, reporting progress. Only `ahead` are taken from `futures` before they are due."""
    coming, report, done = iter(futures), reporter(), 0
    pending = deque(islice(coming, ahead))
    try:
        while pending:
            result = pending.popleft().result()
            pending.extend(islice(coming, 1))
            done += 1
            report(done, max(done, total))
            yield result
    except KilledWorker as cause:
        raise InputError(
            "Several workers died on the same task, most likely for lack of memory. "
            "Use smaller parts, or give the workers more memory."
        ) from cause
    except CancelledError as cause:
        raise InputError(
            "The cluster dropped the work. Check that its scheduler is still running."
        ) from cause
