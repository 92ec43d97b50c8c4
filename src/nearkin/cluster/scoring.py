"""A saved model applied to a folder of Parquet parts, one task for each part."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from nearkin.cluster.connection import connect, results
from nearkin.model.listing import Listing, Tally
from nearkin.model.model_file import load
from nearkin.model.predictor import Predictor
from nearkin.model.streaming import predict_file
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.runtime.words import counted
from nearkin.storage.atomic import draft_beside
from nearkin.study.evaluating import Observed, evaluate, observe
from nearkin.study.results import Evaluation
from nearkin.tables.files.parquet import ParquetPart, parts_of
from nearkin.tables.options import ReadOptions
from nearkin.tables.output import check_outside
from nearkin.tables.reading import read_table

T = TypeVar("T")

_loading = threading.Lock()


class Job(NamedTuple):
    """Each worker reads the model and its parts by itself, at the same paths as here."""

    model: Path
    folder: Path
    reading: ReadOptions
    backend: str
    scheduler: str
    n_jobs: int | None


def predict_parts(job: Job, output: Path | None, listing: Listing, tally: Tally) -> None:
    """Write each part's predictions under the same name in the new folder `output`, whole or not at all."""
    if output is None or str(output) == "-":
        raise InputError("A cluster writes a folder of Parquet parts. Name a new folder with -o.")
    if listing.top is not None:
        raise InputError(
            "--top makes one list, and a cluster writes a file for each part. Leave out --scheduler."
        )
    parts, task = parts_of(job.folder), partial(predict_file, listing=listing)
    with _whole_folder(output, job.folder) as draft:
        targets = [
            draft / (path if path.suffix.lower() == ".parquet" else f"{path}.parquet") for path in parts
        ]
        for target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
        for counts in _on_workers(job, "Predicting", task, list(parts.values()), targets):
            tally.add(counts)


def evaluate_parts(job: Job, predictor: Predictor) -> Evaluation:
    """The workers predict, and all the rows are then scored together here, as one table's would be."""
    parts = _on_workers(job, "Scoring", _observe, list(parts_of(job.folder).values()))
    return evaluate(predictor, parts, job.folder.absolute().name)


def _observe(predictor: Predictor, part: ParquetPart, reading: ReadOptions) -> Observed:
    return observe(predictor, read_table(part, reading, expect=predictor.stored.inputs))


def _on_workers(
    job: Job, verb: str, task: Callable[..., T], parts: list[ParquetPart], *paths: list[Path]
) -> list[T]:
    model, total = job.model.expanduser().absolute(), len(parts)
    saved = _Saved(model, model.stat().st_mtime_ns, job.backend)
    with connect(job.scheduler, job.n_jobs) as client, stage(f"{verb} {counted(total, 'part')}"):
        futures = client.map(_run, parts, *paths, task=task, saved=saved, reading=job.reading, pure=False)
        return list(results(futures, total))


class _Saved(NamedTuple):
    path: Path
    modified: int
    backend: str


def _run(
    part: ParquetPart, *paths: Path, task: Callable[..., Any], saved: _Saved, reading: ReadOptions
) -> Any:
    for path in (saved.path, part.source):
        if isinstance(path, Path) and not path.exists():
            raise InputError(f"A worker cannot see {path}. Put it on a file system that all workers share.")
    with _loading:
        predictor = _predictor(saved)
    return task(predictor, part, *paths, reading)


@lru_cache(maxsize=1)
def _predictor(saved: _Saved) -> Predictor:
    predictor = load(saved.path, backend=saved.backend, n_jobs=1)
    if saved.path.stat().st_mtime_ns != saved.modified:
        raise InputError(f"A worker sees another version of {saved.path}. Run again once it is saved.")
    predictor.neighbour_model  # noqa: B018  (indexed once, and not by each of the worker's threads)
    return predictor


@contextmanager
def _whole_folder(path: Path, source: Path) -> Iterator[Path]:
    target = Path(os.path.realpath(path.expanduser()))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{path} already exists. Name a new or empty folder for the predictions.")
    check_outside(path, [source])
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Create the folder first.")
    draft = draft_beside(target)
    draft.mkdir()
    try:
        yield draft
        for abandoned in list(draft.rglob(".*.part")):  # by a worker that died while it wrote
            abandoned.unlink()
        draft.replace(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
