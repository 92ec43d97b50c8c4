"""nearkin explain"""

from typing import Annotated

import typer

from nearkin.cli.parameters import AsJson, DataPath, ModelPath
from nearkin.cli.terminal import print_json, show
from nearkin.runtime.errors import InputError
from nearkin.runtime.words import counted
from nearkin.tables.options import ReadOptions


def explain(
    model: ModelPath,
    data: DataPath,
    row: Annotated[
        int, typer.Option(metavar="N", help="The row to explain. The first below the header is 1.")
    ] = 1,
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

    if row < 1:
        raise InputError(f"There is no row {row}: rows are counted from 1. Use --row 1 for the first.")
    predictor = load(model)
    if neighbours is None:
        neighbours = MOST_LISTED if as_json else LISTED_ON_SCREEN
    passed = 0
    for batch in read_batches(data, reading, expect=predictor.stored.inputs):
        if row <= passed + len(batch):
            [explanation] = explaining.explain(
                predictor, batch, most=neighbours, first_row=passed + 1, only=row
            )
            break
        passed += len(batch)
    else:
        raise InputError(f"There is no row {row}: {batch.name} has {counted(passed, 'row')}.")
    if as_json:
        print_json(explanation.as_json())
    else:
        show(explanation_text(explanation))
