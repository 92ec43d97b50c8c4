"""Rust prints a panic straight to standard error, before Python can turn it into a message."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STDERR = 2
_SETTLING_SECONDS = 0.1  # other threads of a failed query panic a moment later
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"  # without it, an offset such as +05:30 is a panic

_lock = threading.RLock()  # all threads share the environment and standard error


@contextmanager
def no_panic_text() -> Iterator[None]:
    """Hold back the process's standard error, and pass it on afterwards unless the block fails."""
    with _lock, ExitStack() as undo:
        if _ANY_ZONE not in os.environ:
            os.environ[_ANY_ZONE] = "1"
            undo.callback(os.environ.pop, _ANY_ZONE)
        held = None
        with suppress(OSError):  # there may be no standard error, or nowhere to keep it
            original = undo.enter_context(os.fdopen(os.dup(_STDERR), "wb"))
            held = undo.enter_context(tempfile.TemporaryFile(buffering=0))
            os.dup2(held.fileno(), _STDERR)
            undo.callback(os.dup2, original.fileno(), _STDERR)
        try:
            yield
        except BaseException:
            time.sleep(_SETTLING_SECONDS)
            raise
        if held is not None:
            held.seek(0)
            original.write(held.read())
