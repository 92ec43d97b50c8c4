"""Progress on standard error: a passing bar on a terminal, an occasional line in a log."""

import math
import sys
import time
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from nearkin.cli.terminal import say
from nearkin.runtime.progress import watched_by
from nearkin.runtime.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress


def progress_shown() -> AbstractContextManager[None]:
    return watched_by(_Bars() if sys.stderr.isatty() else _Lines(every=5))


def progress_hidden() -> AbstractContextManager[None]:
    """For results that stream to the screen, which a bar would garble."""
    return watched_by(_Lines(every=math.inf))


class _Bars:
    """One bar for each open stage. They leave no trace."""

    @cached_property
    def _display(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        return Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True, markup=False, emoji=False, highlight=False),
            transient=True,
            redirect_stdout=False,
        )

    def begin(self, title: str) -> None:
        self._display.add_task(printable(title), total=None)
        self._display.start()

    def update(self, done: int, total: int) -> None:
        if stages := self._display.task_ids:
            # A full bar would stop the clock, and another piece of the stage may follow.
            self._display.update(stages[-1], completed=done, total=total + 1e-6)

    def end(self) -> None:
        self._display.remove_task(self._display.task_ids[-1])
        if not self._display.task_ids:
            self._display.stop()


class _Lines:
    """Names the open stages every few seconds, so quick work stays silent."""

    def __init__(self, every: float) -> None:
        self._every = every
        self._titles: list[str] = []
        self._last_line = time.monotonic()

    def begin(self, title: str) -> None:
        self._titles.append(title)
        self._say_if_due()

    def update(self, done: int, total: int) -> None:
        self._say_if_due(f" {done / total:.0%}")

    def end(self) -> None:
        self._titles.pop()

    def _say_if_due(self, share: str = "") -> None:
        if self._titles and time.monotonic() - self._last_line >= self._every:
            say(f"{': '.join(self._titles)}...{share}")
            self._last_line = time.monotonic()
