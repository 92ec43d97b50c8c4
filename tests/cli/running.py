"""Runs the command line in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from nearkin.cli import app
from nearkin.cli.progress_display import progress_hidden
from nearkin.runtime.cache import _announce_compilation


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments, stdin=b""):
    """Without the messages that depend on the machine's speed or on the state of the compile cache."""
    _announce_compilation()
    source, out, err = (
        io.TextIOWrapper(io.BytesIO(content), "utf-8", write_through=True) for content in (stdin, b"", b"")
    )
    with (
        patch.object(app, "progress_shown", progress_hidden),
        patch("sys.stdin", source),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        status = app.run([str(argument) for argument in arguments])
    return Outcome(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
