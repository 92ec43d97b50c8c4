"""The arguments and options that several commands share."""

import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from nearkin.cli.signals import let_ctrl_c_end_waits
from nearkin.runtime.threads import limited_to, thread_count
from nearkin.tables.options import HELP, ReadOptions

DataPath = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, TSV, Parquet, xlsx, JSON Lines or ARFF file, or a folder of Parquet parts; "
        "- for standard input.",
    ),
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file saved by 'nearkin fit --model'.")]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="OUT",
        help="A .csv, .tsv, .parquet or .jsonl file. Default: standard output.",
    ),
]
Report = Annotated[
    Path | None, typer.Option(metavar="OUT.html", help="Write the report: one page that works offline.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Write the result as JSON.")]
Backend = Annotated[
    Literal["auto", "scan", "tree", "gpu"], typer.Option(help="How to search. It never changes a result.")
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Threads to use. Default: every core.")]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS|local",
        help="Work on a Dask cluster. DATA, and any output, is then a folder of Parquet parts.",
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seed of every random choice.")]

# For each field of ReadOptions: its type on the command line, and what the help calls its value.
_READING: dict[str, tuple[Any, str]] = {
    "sheet": (str, "NAME"),
    "encoding": (str, "NAME"),
    "separator": (str, "CHAR"),
    "header": (int, "LINE"),
    "decimal": (str, ".|,"),
    "dates": (str, "day-first|month-first"),
    "case": (str, "keep|ignore"),
    "missing": (list[str], "WORD"),
    "real": (list[str], "VALUE"),
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer a command's `reading` parameter, if it has one, as one option for each field of ReadOptions."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    if own.pop("reading", None) is None:
        return command

    def gathering(**arguments: Any) -> None:
        if (jobs := arguments.get("jobs")) is not None and "polars" not in sys.modules:
            # Polars and BLAS size their pools once, as they are imported.
            os.environ.update(
                dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), str(thread_count(jobs)))
            )
        let_ctrl_c_end_waits()
        given = {name: value for name in _READING if (value := arguments.pop(name)) is not None}
        with limited_to(jobs):
            command(**arguments, reading=ReadOptions(**given))

    parameters = [*own.values()] + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(f"--{name}", metavar=value, help=HELP[name])],
        )
        for name, (kind, value) in _READING.items()
    ]
    gathering.__doc__ = command.__doc__
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return gathering
