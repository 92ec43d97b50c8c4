"""Rust prints a panic straight to standard error, before Python can turn it into a message."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STDERR = 2
_SETTLING_SECONDS = 0.05  # other threads of a failed query panic a moment later
_MOST_WAITS = 20
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"  # without it, an offset such as +05:30 is a panic

_lock = threading.Lock()
_undo = ExitStack()
_users = 0


@contextmanager
def no_panic_text() -> Iterator[None]:
    """Hold back the process's standard error, and pass it on afterwards unless it tells of a panic."""
    global _users
    with _lock:
        _users += 1
        if _users == 1:
            with suppress(OSError):  # there may be no standard error, or nowhere to keep it
                _undo.enter_context(_held_back())
            if _ANY_ZONE not in os.environ:
                os.environ[_ANY_ZONE] = "1"
                _undo.callback(os.environ.pop, _ANY_ZONE, None)
    try:
        yield
    except BaseException:
        time.sleep(_SETTLING_SECONDS)
        raise
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


@contextmanager
def _held_back() -> Iterator[None]:
    with os.fdopen(os.dup(_STDERR), "wb") as original, tempfile.TemporaryFile(buffering=0) as held:
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            for _ in range(_MOST_WAITS):  # a backtrace takes a while to print
                if not (size := held.tell()):
                    break
                time.sleep(_SETTLING_SECONDS)
                if held.tell() == size:
                    break
            os.dup2(original.fileno(), _STDERR)
            held.seek(0)
            if b"panicked at" not in (text := held.read()):
                original.write(text)
