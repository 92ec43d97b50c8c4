"""Work on tables in a forked process.

A fork copies Polars' record of its threads but not the threads, so the child would wait for them for ever.
Such a child hands its table work to a fresh Python process, which it starts once and which ends with it.
"""

import os
import sys
import warnings
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import nearkin
from nearkin.runtime.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

_SERVE = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as own; own.serve(sys.argv[1])"


def fork_safe(function: F) -> F:
    """For a function that uses Polars and changes none of its arguments.

    A method's object must never change at all, since it is sent only once.
    """

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not nearkin._forked_from_polars:
            return function(*arguments, **keywords)
        return _stand_in(os.getpid()).call(function, arguments, keywords)

    return cast(F, call)


class _StandIn:
    def __init__(self) -> None:
        import subprocess
        from multiprocessing import Pipe

        # Not `multiprocessing.Process`, which a pool's workers may not start.
        self._pipe, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-c", _SERVE, str(theirs.fileno()), *sys.path]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self._lock, self._held = Lock(), None

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        owner = arguments[0] if "." in function.__qualname__ else None
        arguments, keywords = tuple(map(_sendable, arguments)), _sendable(keywords)
        with self._lock:
            if owner is not None and owner is self._held:
                arguments = (..., *arguments[1:])
            try:
                self._pipe.send((Path.cwd(), function.__module__, function.__qualname__, arguments, keywords))
                self._held = self._held if owner is None else owner
                result, error, warned = self._pipe.recv()
            except BaseException as failure:  # its answer must not go to the next call
                self._process.kill()
                self._process.wait()
                _stand_in.cache_clear()
                if not isinstance(failure, EOFError | OSError):
                    raise
                raise InputError(
                    "Polars cannot run in a forked process, and the process that stood in for it has stopped."
                    " Start workers with multiprocessing.get_context('spawn')."
                ) from failure
        for warning in warned:
            warnings.warn(warning, stacklevel=3)
        if error is not None:
            raise error
        return result


def _sendable(value: Any) -> Any:
    """To pickle a frame that lies in several chunks, Polars would join them on its threads."""
    polars = sys.modules["polars"]
    if isinstance(value, polars.DataFrame):
        return polars.DataFrame([column.rechunk() for column in value])
    if isinstance(value, dict):
        return {name: _sendable(cells) for name, cells in value.items()}
    return value.rechunk() if isinstance(value, polars.Series) else value


@cache
def _stand_in(process: int) -> _StandIn:
    """A process that forks again must not share its own."""
    return _StandIn()


def serve(handle: str) -> None:
    """The stand-in's whole life."""
    import signal
    from multiprocessing.connection import Connection

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller sees Ctrl-C, and ends this process
    pipe, held = Connection(int(handle)), None
    while True:
        try:
            folder, module, name, arguments, keywords = pipe.recv()
        except (EOFError, ConnectionError):
            return
        if "." in name:
            held = held if arguments[0] is ... else arguments[0]
            arguments = (held, *arguments[1:])
        result = error = None
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                os.chdir(folder)
                result = attrgetter(name)(import_module(module))(*arguments, **keywords)
            except Exception as raised:
                error = raised
        pipe.send((result, error, [each.message for each in caught]))
