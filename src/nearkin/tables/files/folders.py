"""Which files of a folder are the parts of its table."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nearkin.runtime.errors import InputError

PARQUET_MAGIC = b"PAR1"


def part_paths(root: Path) -> list[Path]:
    """The Parquet files at any depth, in natural order: part.2 comes before part.10."""
    by_target: dict[Path, Path] = {}
    try:
        for path in sorted(filter(_is_part, entries(root)), key=lambda path: (_padded(path), path)):
            if (earlier := by_target.setdefault(path.resolve(), path)) != path:
                raise InputError(
                    f"{earlier} and {path} are one file, so its rows would count twice. Remove the link."
                )
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or root}: {error.strerror or error}.") from error
    if not by_target:
        raise InputError(f"{root} holds no .parquet files. Name a file, or a folder of Parquet parts.")
    return list(by_target.values())


def entries(root: Path) -> Iterator[Path]:
    """The files and folders below `root`, through links. A folder that is reached twice is refused.

    Names that begin with a dot or an underscore are skipped, as Spark and Arrow skip them.
    """
    by_target, waiting = {root.resolve(): root}, [(root, [root.resolve()])]
    while waiting:
        folder, above = waiting.pop()
        for path in sorted(folder.iterdir()):
            if path.name.startswith((".", "_")) and not (path.name[0] == "_" and "=" in path.name):
                continue
            if not path.exists():
                raise InputError(f"{path} is a link that leads nowhere. Mend or remove it.")
            if path.is_dir():
                target = path.resolve()
                if any(each.is_relative_to(target) for each in above):  # a loop
                    continue
                if (earlier := by_target.setdefault(target, path)) != path:
                    raise InputError(
                        f"{earlier} and {path} are one folder, so its rows would count twice. "
                        "Remove the link."
                    )
                waiting.append((path, [*above, target]))
            yield path


def holds(root: Path, target: Path) -> bool:
    """Whether a path without links lies in the folder, or in anything that the folder links to."""
    return target.is_relative_to(root.resolve()) or any(
        target.is_relative_to(os.path.realpath(path)) for path in entries(root) if path.is_symlink()
    )


def _is_part(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() == ".parquet":
        return True
    with path.open("rb") as file:  # Hive gives its parts no extension
        return file.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC


def _padded(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), path.as_posix())
