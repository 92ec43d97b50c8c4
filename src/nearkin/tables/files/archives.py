"""The one table in a zip archive."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from xml.etree.ElementTree import ParseError

from nearkin.runtime.errors import InputError
from nearkin.runtime.words import quoted
from nearkin.tables.files import limits

_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ParseError)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "[Content_Types].xml", "META-INF/manifest.xml"}
# What a desktop adds to an archive, and the papers that come with published data.
_NO_TABLE = re.compile(
    r"(?i)/$|(?:^|/)(?:\.[^./]|__MACOSX/|(?:_SUCCESS|Thumbs\.db|desktop\.ini)$"
    r"|(?:readme|licen[sc]e)(?:\.txt)?$)|\.(?:md|rst|pdf|html?|docx?|names|png|jpe?g)$"
)


@contextmanager
def readable(name: str, *others: type[Exception]) -> Iterator[None]:
    """Turn the failures of a damaged archive, and these `others`, into a message."""
    try:
        yield
    except InputError:
        raise
    except _FAILURES + others as error:
        raise InputError(
            f"{name} is not a readable workbook or zip archive ({error}). Save it again, without a password."
        ) from error


def only_table(data: bytes, name: str) -> IO[bytes] | None:
    """None if the archive is a workbook. One that would unpack past the limit is refused."""
    with readable(name, ValueError, RuntimeError):  # a password is a RuntimeError
        archive = zipfile.ZipFile(io.BytesIO(data))
        limits.check_expansion(name, len(data), sum(member.file_size for member in archive.infolist()))
        if any(member.replace("\\", "/") in _WORKBOOK_MEMBERS for member in archive.namelist()):
            return None
        tables = [member for member in archive.namelist() if not _NO_TABLE.search(member)]
        if len(tables) != 1:
            found = f"several files: {quoted(tables)}" if tables else "no table"
            raise InputError(f"{name} holds {found}. Unpack it, and name the one to read.")
        return archive.open(tables[0])
