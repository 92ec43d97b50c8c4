"""Outputs appear whole or not at all, and never in the place of an input."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nearkin.runtime.errors import InputError
from nearkin.tables.files.folders import holds

FilePath = str | os.PathLike[str]


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[object]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy an input."""
    sources = [source for source in inputs if isinstance(source, str | os.PathLike)]
    taken: set[Path] = set()
    for output in outputs:
        if output is None or str(output) == "-":
            continue
        target = _resolved(output)
        if target.is_dir():
            raise InputError(f"{output} is a folder. Name a file to write.")
        if _is_stream(output):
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
    for folder in (_resolved(source) for source in sources if str(source) != "-"):
        if folder.is_dir() and holds(folder, _resolved(output)):
            raise InputError(f"{output} is inside the folder to read. Name a place outside it.")


@contextmanager
def whole_file(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` only when the block ends well."""
    try:
        with Path(path).open("wb") if _is_stream(path) else _replacing(_resolved(path)) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = draft_beside(target)
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # a private file stays private
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def draft_beside(target: Path) -> Path:
    """A hidden name for what will take the place of `target`."""
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")


def _resolved(path: FilePath) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _is_stream(path: FilePath) -> bool:
    """A pipe or a device, which is written to and never replaced."""
    return Path(path).is_fifo() or Path(path).is_char_device()


def _is_read_from(target: Path, source: FilePath) -> bool:
    try:
        read = os.fstat(sys.stdin.fileno()) if str(source) == "-" else _resolved(source).stat()
        return os.path.samestat(target.stat(), read)
    except (OSError, ValueError):
        return False
