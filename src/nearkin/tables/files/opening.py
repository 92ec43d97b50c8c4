"""A path or standard input to bytes, and bytes to text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from nearkin.runtime.errors import InputError, option
from nearkin.tables.files import limits

_PEEKED_BYTES = limits.FREELY_EXPANDED_BYTES // limits.EXPANSION  # so that reading ahead raises no limit
_WIDE_ROWS, _MOST_GROWTH = 1000, 8  # a wide table's blocks grow to hold these rows, by this factor at most


class _Metered(io.RawIOBase):
    """Counts what is read. It fills each request, so that a peek at a pipe sees enough."""

    def __init__(self, stream: Any, check: Callable[[int], None] = lambda count: None) -> None:
        self._stream, self._check, self.count = stream, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = int(self._stream.readinto(buffer))
        self.count += size
        self._check(self.count)
        return size


@contextmanager
def opened(path: Path | None, name: str) -> Iterator[Any]:
    """The bytes of a file, or of standard input for None, decompressed if they are gzip."""
    try:
        with ExitStack() as stack:
            source = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
            yield stack.enter_context(decompressed(source, name))
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}. Give the path of a local file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path or name}: {error.strerror or error}.") from error


@contextmanager
def decompressed(source: IO[bytes], name: str, archive_bytes: int | None = None) -> Iterator[Any]:
    """The bytes, unpacked if they are gzip. Inside an archive, the archive's size sets the limit."""
    packed = _Metered(source)
    stream = io.BufferedReader(packed, _PEEKED_BYTES)

    def check(count: int) -> None:
        limits.check_expansion(name, archive_bytes or packed.count, count)

    try:
        if not stream.peek(2).startswith(b"\x1f\x8b"):
            yield stream
            return
        with gzip.GzipFile(fileobj=stream) as unpacked:
            yield io.BufferedReader(_Metered(unpacked, check))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is cut short or damaged ({error}). Copy or compress it again.") from error


@contextmanager
def decoded(stream: Any, name: str, encoding: str | None, size: int) -> Iterator[Iterator[bytes]]:
    """Blocks of about `size` bytes: whole lines in UTF-8, which whoever parses them validates."""
    try:
        if encoding or b"\n" not in stream.peek():  # only as text does a line end at a lone CR
            stream = io.TextIOWrapper(stream, encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from error
    try:
        yield _line_blocks(stream, name, size)
    except UnicodeError as error:
        raise not_text(name, encoding) from error


def not_text(name: str, encoding: str | None) -> InputError:
    return InputError(
        f"{name} is not {encoding or 'UTF-8'} text. Name its encoding with {option('encoding')} "
        "(cp1252 and utf-16 are usual on Windows), or save it as CSV in UTF-8."
    )


def _line_blocks(stream: Any, name: str, least: int) -> Iterator[bytes]:
    size = least
    while block := stream.read(size):
        block += (rest := stream.readline(limits.LINE_BYTES))
        if len(rest) == limits.LINE_BYTES:
            raise InputError(
                f"{name} has a line longer than the limit of {limits.LINE_BYTES >> 20} MB. "
                "Save it with one row on each line."
            )
        block = (block.encode() if isinstance(block, str) else block).removeprefix(codecs.BOM_UTF8)
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield block if block.endswith(b"\n") else block + b"\n"
        size = min(max(least, _WIDE_ROWS * (len(block) - block.rfind(b"\n", 0, -1))), _MOST_GROWTH * least)
