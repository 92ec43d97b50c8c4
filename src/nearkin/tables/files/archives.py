"""The one table in a zip archive."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from nearkin.runtime.errors import InputError
from nearkin.runtime.words import quoted
from nearkin.tables.files import limits

_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "[Content_Types].xml", "META-INF/manifest.xml"}
# What a desktop adds to an archive, and the papers that come with published data.
_NO_TABLE = re.compile(
    r"(?i)/$|(?:^|/)(?:\.[^./]|__MACOSX/|(?:_SUCCESS|Thumbs\.db|desktop\.ini)$"
    r"|(?:readme|licen[sc]e)(?:\.txt)?$)|\.(?:md|rst|pdf|html?|docx?|names|png|jpe?g)$"
)
_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


def is_workbook(data: bytes, name: str) -> bool:
    """Whether a zip archive is a workbook. One that would unpack past the limit is refused."""
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (*_FAILURES, ValueError) as error:
        raise _damaged(name, error) from error
    limits.check_expansion(name, len(data), sum(member.file_size for member in members))
    return any(member.filename.replace("\\", "/") in _WORKBOOK_MEMBERS for member in members)


@contextmanager
def only_table(data: bytes, name: str) -> Iterator[tuple[IO[bytes], str]]:
    """Its bytes, and its name in messages."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    tables = [member for member in archive.namelist() if not _NO_TABLE.search(member)]
    if len(tables) != 1:
        found = f"several files: {quoted(tables, 10)}" if tables else "no table"
        raise InputError(f"{name} holds {found}. Unpack it, and name the one to read.")
    try:
        member = archive.open(tables[0])
    except (*_FAILURES, RuntimeError, ValueError) as error:  # a password is a RuntimeError
        raise _damaged(name, error) from error
    try:
        yield member, f"{name}/{tables[0]}"
    except _FAILURES as error:
        raise _damaged(name, error) from error


def _damaged(name: str, error: Exception) -> InputError:
    return InputError(
        f"{name} is not a readable workbook or zip archive ({error}). Save it again, without a password."
    )
