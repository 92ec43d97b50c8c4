"""nearkin explain"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from nearkin.cli.parameters import AsJson, DataPath, ModelPath
from nearkin.cli.terminal import print_json, show
from nearkin.runtime.errors import InputError
from nearkin.runtime.words import counted
from nearkin.tables.options import ReadOptions

if TYPE_CHECKING:
    from nearkin.tables.table import Table


def explain(
    model: ModelPath,
    data: DataPath,
    row: Annotated[
        int | None,
        typer.Option(metavar="N", help="The row to explain. The first below the header is 1, the default."),
    ] = None,
    id: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="Explain the row that has this value in the model's id column."),
    ] = None,
    shown: Annotated[
        list[str] | None, typer.Option("--show", metavar="COL", help="List this input first. Repeatable.")
    ] = None,
    neighbours: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="How many to list; the rest are totalled. Default: 10, or 1000 in JSON."
        ),
    ] = None,
    as_json: AsJson = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show the stored cases behind the prediction for one row of DATA.

    Their weights reproduce the prediction exactly.
    """
    from nearkin.model import explaining
    from nearkin.model.explanation import LISTED_ON_SCREEN, MOST_LISTED
    from nearkin.model.model_file import load
    from nearkin.report.explanation_text import explanation_text
    from nearkin.tables.reading import read_batches

    if row is not None and id is not None:
        raise InputError("--row and --id both name the row to explain. Give one of them.")
    if row is not None and row < 1:
        raise InputError(f"There is no row {row}: rows are counted from 1. Use --row 1 for the first.")
    predictor = load(model)
    if neighbours is None:
        neighbours = MOST_LISTED if as_json else LISTED_ON_SCREEN
    batches = _numbered(read_batches(data, reading, expect=predictor.stored.inputs))
    batch, first_row, row = (
        _with_number(batches, row or 1) if id is None else _with_id(batches, predictor.stored.id, id)
    )
    [explanation] = explaining.explain(
        predictor, batch, most=neighbours, first_row=first_row, only=row, show=shown or ()
    )
    if as_json:
        print_json(explanation.as_json())
    else:
        show(explanation_text(explanation))


def _numbered(batches: Iterable["Table"]) -> Iterator[tuple["Table", int]]:
    """Each with the number of its first row."""
    first_row = 1
    for batch in batches:
        yield batch, first_row
        first_row += len(batch)


def _with_number(batches: Iterable[tuple["Table", int]], row: int) -> tuple["Table", int, int]:
    for batch, first_row in batches:
        if row < first_row + len(batch):
            return batch, first_row, row
    raise InputError(f"There is no row {row}: {batch.name} has {counted(first_row - 1 + len(batch), 'row')}.")


def _with_id(
    batches: Iterable[tuple["Table", int]], column: str | None, value: str
) -> tuple["Table", int, int]:
    import polars as pl

    from nearkin.model.recognising import id_texts

    if column is None:
        raise InputError("The model has no id column, since it was fitted without --id. Use --row.")
    found, wanted = [], id_texts(pl.Series([value.strip()])).item()
    for batch, first_row in batches:
        places = (id_texts(batch.written(column)) == wanted).arg_true()
        found += [(batch, first_row, first_row + place) for place in places.head(2)]
        if len(found) > 1:
            raise InputError(
                f"Rows {found[0][2]:,} and {found[1][2]:,} of {batch.name} both have {value!r} in {column!r}."
                " Choose one with --row."
            )
    if not found:
        raise InputError(
            f"No row of {batch.name} has {value!r} in {column!r}. Check the spelling, or use --row."
        )
    return found[0]
