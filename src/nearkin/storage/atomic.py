"""Files appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nearkin.runtime.errors import InputError

FilePath = str | os.PathLike[str]
_NAME_CHARACTERS = 40  # of a draft's, which must stay within the file system's limit


@contextmanager
def whole_file(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` only when the block ends well."""
    try:
        with Path(path).open("wb") if is_stream(path) else _replacing(resolved(path)) as file:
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
    return target.with_name(f".{target.name[:_NAME_CHARACTERS]}.{secrets.token_hex(4)}.part")


def resolved(path: FilePath) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def is_stream(path: FilePath) -> bool:
    """A pipe or a device, which is written to and never replaced."""
    return Path(path).is_fifo() or Path(path).is_char_device()
