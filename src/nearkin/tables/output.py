"""No output takes the place of an input."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from nearkin.runtime.errors import InputError
from nearkin.storage.atomic import FilePath, is_stream, resolved
from nearkin.tables.files.folders import holds


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[object]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy an input."""
    sources = [source for source in inputs if isinstance(source, str | os.PathLike)]
    taken: set[Path] = set()
    for output in outputs:
        if output is None or str(output) == "-":
            continue
        target = resolved(output)
        if target.is_dir():
            raise InputError(f"{output} is a folder. Name a file to write.")
        if is_stream(output):
            continue
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {output}: its folder does not exist. Create the folder first.")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {output}: permission is denied. Choose another place.")
        if any(_is_read_from(target, source) for source in sources):
            raise InputError(f"{output} is also an input, and would be overwritten. Choose another name.")
        check_outside(output, sources)
        if target in taken:
            raise InputError(f"{output} is named for two outputs. Give each its own name.")
        taken.add(target)


def check_outside(output: FilePath, sources: Iterable[FilePath]) -> None:
    """An output inside a folder of parts would replace a part, or be read as one the next time."""
    for folder in (resolved(source) for source in sources if str(source) != "-"):
        if folder.is_dir() and holds(folder, resolved(output)):
            raise InputError(f"{output} is inside the folder to read. Name a place outside it.")


def _is_read_from(target: Path, source: FilePath) -> bool:
    try:
        read = os.fstat(sys.stdin.fileno()) if str(source) == "-" else resolved(source).stat()
        return os.path.samestat(target.stat(), read)
    except (OSError, ValueError):
        return False
