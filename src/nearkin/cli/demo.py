"""nearkin demo"""

import shlex
from pathlib import Path
from textwrap import fill
from typing import Annotated

import typer

from nearkin.cli.app import run
from nearkin.cli.parameters import Seed
from nearkin.cli.terminal import show

_PAST_CUSTOMERS, _NEW_CUSTOMERS, _POPULATION = 8000, 5, 200_000


def demo(
    folder: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write the tables, the model and the reports.")
    ] = Path("demo-output"),
    seed: Seed = 0,
) -> None:
    """Run fit, predict and explain on a simulated phone campaign, then fit real data. No download."""
    folder.mkdir(parents=True, exist_ok=True)
    _simulated_campaign(folder, seed)
    _real_tumours(folder)
    _narrate(
        f"Open {folder / 'campaign.html'} for the full report. Then try 'nearkin fit' on your own table."
    )


def _simulated_campaign(folder: Path, seed: int) -> None:
    import numpy as np

    from nearkin.lessons.campaign import best_possible_error, phone_campaign
    from nearkin.tables.writing import write_table

    past, new = folder / "simulated-campaign.csv", folder / "simulated-new-customers.csv"
    model = folder / "campaign.nearkin"
    customers, chance = phone_campaign(_POPULATION, np.random.default_rng(seed))
    write_table(customers.head(_PAST_CUSTOMERS), past)
    write_table(customers.tail(_NEW_CUSTOMERS).drop("call_seconds", "subscribed"), new)
    fit = ("fit", past, "--target", "subscribed", "--id", "customer")

    _narrate(
        f"1. A simulated phone campaign: which of {_PAST_CUSTOMERS:,} customers subscribe? Since it is"
        " simulated, we know that before the call nobody can expect an error below"
        f" {best_possible_error(chance):.1%}. First, with every column:"
    )
    _command(*fit)
    _narrate("2. That is too good: a call's length is known only after the call. Without it:")
    _command(*fit, "--exclude", "call_seconds", "--model", model, "--report", folder / "campaign.html")
    _narrate("3. Predictions for new customers, and the past cases behind the first:")
    _command("predict", model, new)
    _command("explain", model, new, "--row", 1)


def _real_tumours(folder: Path) -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from nearkin.tables.writing import write_table

    tumours, path = load_breast_cancer(), folder / "breast-cancer.csv"
    table = pl.DataFrame(tumours.data, schema=tumours.feature_names.tolist(), orient="row")
    write_table(table.with_columns(diagnosis=pl.Series(tumours.target_names[tumours.target])), path)
    _narrate(
        "4. Real data: the Wisconsin breast cancer measurements (Wolberg, Street and Mangasarian), as"
        " scikit-learn ships them."
    )
    _command("fit", path, "--target", "diagnosis", "--report", folder / "breast-cancer.html")


def _narrate(text: str) -> None:
    show(f"{fill(text, 100, break_on_hyphens=False, break_long_words=False)}\n")


def _command(*arguments: object) -> None:
    words = [str(argument) for argument in arguments]
    show(f"$ nearkin {shlex.join(words)}\n")
    if status := run(words):
        raise typer.Exit(status)
    show("")
