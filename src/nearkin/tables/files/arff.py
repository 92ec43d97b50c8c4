"""Weka's ARFF, through the reader that scikit-learn keeps for OpenML."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import polars as pl
from sklearn.externals._arff import DENSE_GEN, ArffDecoder, ArffException

from nearkin.runtime.arrays import Ints
from nearkin.runtime.errors import InputError
from nearkin.runtime.words import shorten
from nearkin.tables.files import limits
from nearkin.tables.frames import Columns

_BATCH_CELLS = 1 << 18  # each is a Python object for a while
_KEYWORD = re.compile(r"(?i)^\s*(@relation|@attribute)\s+")
_VALUE_TYPE = re.compile(
    r"""(?i)^(@attribute (?:'.*?'|".*?"|\S+))\s+(?:numeric|real|integer|date|string)\b.*"""
)


class _Lines:
    """The reader knows no dates and rounds long integers, so it is told that these are strings."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = blocks
        self.number = self.characters = 0
        self.in_header = True

    def __iter__(self) -> Iterator[str]:
        for block in self._blocks:
            for line in block.decode().removesuffix("\n").split("\n"):
                self.number, self.characters = self.number + 1, self.characters + len(line)
                if self.in_header:
                    line = _VALUE_TYPE.sub(r"\1 string", _KEYWORD.sub(r"\1 ", line.strip()))
                    line = "@relation table" if line.lower().startswith("@relation") else line
                yield line


def arff_batches(blocks: Iterable[bytes], name: str) -> Iterator[tuple[Columns, Ints]]:
    lines = _Lines(blocks)
    try:
        table = ArffDecoder().decode(lines, return_type=DENSE_GEN)
        lines.in_header, attributes = False, table["attributes"]
        limits.check_columns(name, len(attributes))
        numbered = ((lines.number, *row) for row in table["data"])
        step, count = max(1, _BATCH_CELLS // len(attributes)), 0
        while True:
            rows = list(islice(numbered, step))
            count += len(rows)
            if limits.is_too_sparse(count * len(attributes), lines.characters):
                raise limits.too_sparse(name, count, len(attributes), "Save it with fewer columns.")
            numbers, *cells = zip(*rows, strict=True) if rows else [()] * (len(attributes) + 1)
            columns: Columns = [
                (title, pl.Series(column, dtype=pl.Categorical if isinstance(kind, list) else pl.String))
                for (title, kind), column in zip(attributes, cells, strict=True)
            ]
            yield columns, np.array(numbers, np.int64)
            if len(rows) < step:
                return
    except (InputError, UnicodeError):
        raise
    except (ArffException, ValueError, IndexError) as error:
        # The reader's own words are a template that a % in the data would break.
        reason = re.sub(r",? (?:at|in) line %d\.?", "", getattr(error, "message", None) or str(error))
        raise InputError(
            f"{name}, line {lines.number} is not readable ARFF ({shorten(reason, 120)}). "
            "Correct it, or export the table as CSV."
        ) from error
