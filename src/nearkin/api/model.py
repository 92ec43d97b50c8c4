"""A fitted model, as the library hands it out."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from nearkin.model import explanation, model_file
from nearkin.model.explaining import explain, shortened
from nearkin.model.explanation import LISTED_ON_SCREEN, MOST_LISTED
from nearkin.model.listing import Listing, Tally
from nearkin.model.predictor import Predictor
from nearkin.model.shifts import FEWEST_ROWS
from nearkin.predict.intervals import LEVEL
from nearkin.runtime.arguments import Names, as_names, check_choice
from nearkin.runtime.forking import fork_safe
from nearkin.runtime.threads import limited_to
from nearkin.storage.atomic import FilePath, whole_file
from nearkin.storage.plain import to_plain
from nearkin.study import results
from nearkin.study.record import evaluation_of
from nearkin.tables.options import HELP, ReadOptions
from nearkin.tables.output import check_outputs
from nearkin.tables.reading import read_table
from nearkin.tables.table import Table
from nearkin.tables.writing import like

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(results.Evaluation):
    """Scores and findings as plain data. It prints as a summary, and shows as HTML in a notebook."""

    @classmethod
    def of(cls, plain: results.Evaluation) -> "Evaluation":
        return cls(**vars(plain))

    def __repr__(self) -> str:
        from nearkin.report.summary import summary

        return summary(self)

    def _repr_html_(self) -> str:
        from nearkin.report.page import fragment

        return fragment(self)

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(to_plain(self))

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures by name, as Matplotlib objects."""
        from nearkin.report.figures import figures

        return figures(self)

    def report(self, path: FilePath) -> None:
        """Write the report: one HTML page that needs no other file."""
        from nearkin.report.page import page

        html = page(self).encode()
        with whole_file(path) as file:
            file.write(html)


class Explanation(explanation.Explanation):
    """The stored rows behind one prediction, as plain data. It prints as a table."""

    _printed = LISTED_ON_SCREEN

    @classmethod
    def of(cls, plain: explanation.Explanation, printed: int) -> "Explanation":
        made = cls(**vars(plain))
        vars(made)["_printed"] = printed
        return made

    def __repr__(self) -> str:
        from nearkin.report.explanation_text import explanation_text

        return explanation_text(shortened(self, self._printed))


class Model:
    """What `nearkin.fit` and `nearkin.load` return.

    Wherever it takes `rows`, they are a path, or a pandas, Polars or Arrow table. Columns are matched by
    name. `reading` holds the reading options of `nearkin.fit`, such as `sheet` or `encoding`.

    Attributes
    ----------
    evaluation : Evaluation
        How the model did on rows that took no part in building it.
    """

    def __init__(self, predictor: Predictor, sources: tuple[object, ...] = ()) -> None:
        self.predictor = predictor
        self._sources = [Path(source).absolute() for source in sources if isinstance(source, str | PathLike)]

    def __repr__(self) -> str:
        predictor = self.predictor
        return (
            f"<nearkin.Model of {predictor.target.name!r}: k={predictor.settings.k},"
            f" {predictor.stored.space.metric} metric, {len(predictor.stored):,} rows>"
        )

    @cached_property
    def evaluation(self) -> Evaluation:
        """How the model did on its holdout."""
        return Evaluation.of(evaluation_of(self.predictor))

    @fork_safe
    def predict(
        self, rows: Any, *, keep: Names = None, top: int | None = None, level: float = LEVEL, **reading: Any
    ) -> Any:
        """Predict each row. One that the model stores is predicted without its own outcome.

        Parameters
        ----------
        rows : path or table
        keep : name or list of names, optional
            Columns of `rows` to copy into the result.
        top : int, optional
            Only so many rows: those of highest probability or amount, highest first.
        level : float
            How often an amount should lie within its interval.

        Returns
        -------
        table
            Of the caller's kind, or Polars for a path.

        Warns
        -----
        UserWarning
            When a whole column has shifted, or the rows seem to be stored cases that lack an id.
        """
        listing, places = Listing(as_names(keep), top, level), None
        with self._reading(rows, reading) as table:
            tally = Tally(self.predictor.stored.watch_shifts() if len(table) >= FEWEST_ROWS else None)
            frames = listing.frames(self.predictor, table, tally)
            if top is None:
                predictions = pl.concat(frames, rechunk=False)
            else:
                predictions, places = listing.highest(self.predictor, frames)
        for sentence in tally.warnings(self.predictor):
            warnings.warn(sentence, stacklevel=3)
        return like(predictions, rows.iloc[places] if places is not None and hasattr(rows, "iloc") else rows)

    @fork_safe
    def explain(
        self, rows: Any, neighbours: int | None = None, *, show: Names = None, **reading: Any
    ) -> list[Explanation]:
        """For each row, the stored rows behind its prediction, with their distances and weights.

        Parameters
        ----------
        rows : path or table
        neighbours : int, optional
            How many to list singly; the rest are totalled. By default it holds 1,000 and prints 10.
        show : name or list of names, optional
            Inputs to print first.
        """
        held, printed = (MOST_LISTED, LISTED_ON_SCREEN) if neighbours is None else (neighbours, neighbours)
        with self._reading(rows, reading) as table:
            explained = explain(self.predictor, table, most=held, show=as_names(show))
        return [Explanation.of(each, printed) for each in explained]

    @fork_safe
    def evaluate(self, rows: Any, report: FilePath | None = None, **reading: Any) -> Evaluation:
        """Score the model on labelled rows, and write their report if `report` names a file."""
        from nearkin.study.evaluating import evaluate, observe

        check_outputs([report], [rows, *self._sources])
        with self._reading(rows, reading) as table:
            evaluation = Evaluation.of(evaluate(self.predictor, [observe(self.predictor, table)], table.name))
        if report is not None:
            evaluation.report(report)
        return evaluation

    def save(self, path: FilePath) -> None:
        """Write the model to one file, which holds its training rows."""
        check_outputs([path], self._sources)
        model_file.save(self.predictor, Path(path))

    def report(self, path: FilePath) -> None:
        """Write the report of `evaluation`."""
        check_outputs([path], self._sources)
        self.evaluation.report(path)

    def figures(self) -> dict[str, "Figure"]:
        """The figures of `evaluation`."""
        return self.evaluation.figures()

    @contextmanager
    def _reading(self, rows: Any, reading: dict[str, Any]) -> Iterator[Table]:
        """The table. It is read, and worked on, within the model's number of threads."""
        for option in reading:
            check_choice("option", option, HELP)
        with limited_to(self.predictor.stored.n_jobs):
            yield read_table(rows, ReadOptions(**reading), expect=self.predictor.stored.inputs)


def load(path: FilePath, *, backend: str = "auto", jobs: int | None = None) -> Model:
    """Read a saved model. Loading runs no code from the file.

    Parameters
    ----------
    path : str or Path
    backend : "auto", "scan", "tree" or "gpu"
        It never changes a result.
    jobs : int, optional
        Threads; by default every core that the process may use.
    """
    return Model(model_file.load(Path(path), backend=backend, n_jobs=jobs))
