"""The entry point: runs one command, and turns whatever stops it into one message and an exit status."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from nearkin import __version__
from nearkin.cli.parameters import with_reading_options
from nearkin.cli.progress_display import progress_shown
from nearkin.cli.signals import SIGNALLED, unwind_on_signals
from nearkin.cli.terminal import messages_shown, say
from nearkin.runtime.errors import InputError, shell_terms

# Command NAME is the function NAME of the module cli/NAME.py, which is imported only to run it.
_COMMANDS = {
    "fit": "Build a predictor from a table and score it on unseen rows.",
    "predict": "Predict every row of a table.",
    "explain": "Show the past cases behind one prediction.",
    "evaluate": "Score a saved model on a labelled table.",
    "smooth": "Fit a smooth curve through two columns.",
    "density": "Estimate the density of a column.",
    "lesson": "Run an experiment that shows how the method behaves.",
    "demo": "Try the main job on built-in data.",
}

_FAILED = 1
_SIGPIPE = 13


def main() -> NoReturn:
    # Importing Numba and Polars makes many lasting objects and little garbage.
    gc.set_threshold(200_000)
    # Polars' allocator keeps freed memory for a second, in which a wide output frees hundreds of MB.
    if "predict" in sys.argv[1:2]:
        settings = os.environ.get("_RJEM_MALLOC_CONF"), "dirty_decay_ms:100,muzzy_decay_ms:0"
        os.environ["_RJEM_MALLOC_CONF"] = ",".join(filter(None, settings))
    unwind_on_signals()
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # already reported; Python would try again, and complain, as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        command = typer.main.get_command(_application(arguments))
        with (
            shell_terms(),
            messages_shown(),
            progress_shown(),
            command.make_context("nearkin", list(arguments) or ["--help"]) as context,
        ):
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as finished:
        return finished.exit_code
    except typer.TyperException as misuse:
        say(f"Error: {_misuse(misuse)}")
        return misuse.exit_code
    except BrokenPipeError:
        return SIGNALLED + _SIGPIPE
    except KeyboardInterrupt:
        say("Interrupted.")
        return SIGNALLED + signal.SIGINT
    except (InputError, OSError, MemoryError) as error:
        say(f"Error: {_cause(error)}")
        return _FAILED
    return 0


def _misuse(error: typer.TyperException) -> str:
    message, context = error.format_message(), getattr(error, "ctx", None)
    stop = "" if message.endswith((".", "?")) else "."
    return f"{message}{stop} See '{context.command_path if context else 'nearkin'} --help'."


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this job. Use fewer rows or columns, or a larger machine."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else f"{error.strerror}."
    return str(error)


def _application(arguments: Sequence[str]) -> typer.Typer:
    application = typer.Typer(
        add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
    )
    application.callback()(_nearkin)
    wanted = next((argument for argument in arguments if not argument.startswith("-")), None)
    for name, summary in _COMMANDS.items():
        function = getattr(import_module(f"nearkin.cli.{name}"), name) if name == wanted else lambda: None
        application.command(name, short_help=summary)(with_reading_options(function))
    return application


def _show_version(asked: bool) -> None:
    if asked:
        print(f"nearkin {__version__}")
        raise typer.Exit


def _nearkin(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Prediction from the nearest past cases. Start with 'nearkin demo'."""
