import io
import json
import logging
import os
import subprocess
import sys
import warnings
from itertools import count
from types import SimpleNamespace

import pytest

import nearkin
from nearkin.cli import app
from nearkin.cli import progress_display as progress
from nearkin.cli.terminal import print_json, show
from nearkin.runtime.progress import reporter, stage
from nearkin.tables.options import HELP, ReadOptions
from tests.cli.running import run


@pytest.fixture
def command(monkeypatch):
    """Makes a function the `demo` command."""
    return lambda function: monkeypatch.setitem(
        sys.modules, "nearkin.cli.demo", SimpleNamespace(demo=function)
    )


def test_version():
    assert run("--version") == (0, f"nearkin {nearkin.__version__}\n", "")


@pytest.mark.parametrize("name", app._COMMANDS)
def test_each_command_is_listed_and_has_help(name):
    assert app._COMMANDS[name] in run().out
    status, out, _ = run(name, "--help")
    assert status == 0
    assert out.startswith(f"Usage: nearkin {name}")


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from nearkin.cli import app; [app.run([name, '--help']) for name in app._COMMANDS];"
        "sys.exit(sorted({'numba', 'polars', 'scipy', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["predcit"], "Did you mean 'predict'?"),
        (["predict"], "nearkin predict --help"),
        (["predict", "a", "b", "--ouput", "c"], "--output"),
        (["predict", "a", "b", "--backend", "fast"], "'scan'"),
    ],
)
def test_misuse_is_one_line(arguments, words):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (
            nearkin.InputError("No [red]x[/red] :smile: \x1b[2J"),
            1,
            "Error: No [red]x[/red] :smile: \\x1b[2J\n",
        ),
        (PermissionError(13, "Permission denied", "a.csv"), 1, "Error: Permission denied: a.csv\n"),
        (MemoryError(), 1, "Error: There is not enough memory"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
    ],
)
def test_whatever_stops_a_command_is_one_message(command, error, status, message):
    def fail():
        raise error

    command(fail)
    outcome = run("demo")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert outcome.err.startswith(message)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "nearkin", "--version"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_results_and_messages_go_their_own_ways(command):
    def talk():
        show("[b]one[/b]\x07\ntwo")
        logging.getLogger("nearkin").info("Working.")
        warnings.warn("Careful.", stacklevel=1)

    command(talk)
    assert run("demo") == (0, "[b]one[/b]\\x07\ntwo\n", "Working.\nWarning: Careful.\n")


def test_json_is_strict_and_inert(command):
    command(lambda: print_json({"a": [float("nan"), float("inf"), 0.5], "b": "\x9b\u202e"}))
    out = run("demo").out
    assert out.isascii()
    assert json.loads(out) == {"a": [None, None, 0.5], "b": "\x9b\u202e"}


def test_reading_options_arrive_as_one_value(command):
    received = []

    def read(*, reading: ReadOptions):
        received.append(reading)

    command(read)
    run("demo", "--header", 0, "--missing", "?", "--missing", "-9", "--encoding", "cp1252")
    assert received == [ReadOptions(header=0, missing=("?", "-9"), encoding="cp1252")]
    assert all(f"--{name}" in run("demo", "--help").out for name in HELP)


def work():
    with stage("Choosing [k]"), stage("Searching"):
        reporter()(1, 4)


def test_a_log_hears_only_of_slow_work(command, monkeypatch, capsys):
    command(work)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: 0))
    assert (app.run(["demo"]), capsys.readouterr().err) == (0, "")
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=count(step=10).__next__))
    app.run(["demo"])
    assert capsys.readouterr().err.endswith("Choosing [k]: Searching... 25%\n")


def test_a_terminal_gets_a_bar(command, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    command(work)
    assert app.run(["demo"]) == 0
    assert "Choosing [k]" in screen.getvalue()


def test_ctrl_c_inside_a_finaliser_is_not_lost():
    script = """
import signal, time
from nearkin.cli.signals import unwind_on_signals
class Doomed:
    def __del__(self):
        raise KeyboardInterrupt
signal.signal(signal.SIGINT, signal.default_int_handler)
unwind_on_signals()
try:
    Doomed()
    for _ in range(1000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("stopped")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stopped\n", "")
