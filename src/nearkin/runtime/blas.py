"""BLAS's own threads would fight ours, and make the last bits of a result depend on their number.

They also spin while they wait for each other, which on a busy machine takes many times the work itself.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

_lock = Lock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@cache
def _libraries() -> Any:
    """Finding them takes milliseconds."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting may be the whole process's, so only the thread that lowers it restores it."""
    with ExitStack() as stack:
        with _lock:
            if any(library.num_threads != 1 for library in _libraries().lib_controllers):
                stack.enter_context(_libraries().limit(limits=1))
        yield
