"""Which files of a folder are the parts of its table."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nearkin.runtime.errors import InputError

PARQUET_MAGIC = b"PAR1"
_HIDDEN = re.compile(r"\.|_[^=]*$")  # _day=1 names a partition


def part_paths(root: Path) -> list[Path]:
    """The Parquet files at any depth, in natural order: part.2 comes before part.10."""
    by_target: dict[Path, Path] = {}
    try:
        for path in sorted(filter(_is_part, _entries(root)), key=_natural):
            if (earlier := by_target.setdefault(path.resolve(), path)) != path:
                raise InputError(
                    f"{earlier} and {path} are one file, so its rows would count twice. Remove the link."
                )
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or root}: {error.strerror or error}.") from error
    if not by_target:
        raise InputError(f"{root} holds no .parquet files. Name a file, or a folder of Parquet parts.")
    return list(by_target.values())


def _entries(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files and folders below, through links, but for those that lead back up.

    Names that begin with a dot or an underscore are skipped, as Spark and Arrow skip them.
    """
    above = (*above, folder.resolve())
    for path in folder.iterdir():
        if _HIDDEN.match(path.name) or any(each.is_relative_to(os.path.realpath(path)) for each in above):
            continue
        if not path.exists():
            raise InputError(f"{path} is a link that leads nowhere. Mend or remove it.")
        yield path
        if path.is_dir():
            yield from _entries(path, above)


def holds(root: Path, target: Path) -> bool:
    """Whether a path without links lies in the folder, or in anything that the folder links to."""
    return target.is_relative_to(root.resolve()) or any(
        target.is_relative_to(os.path.realpath(path)) for path in _entries(root) if path.is_symlink()
    )


def _is_part(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() == ".parquet":
        return True
    with path.open("rb") as file:  # Hive gives its parts no extension
        return file.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC


def _natural(path: Path) -> tuple[list[str | int], Path]:
    pieces = re.split(r"([0-9]+)", path.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path
