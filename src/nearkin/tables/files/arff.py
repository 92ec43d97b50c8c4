"""Weka's ARFF, through the reader that scikit-learn keeps for OpenML."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import polars as pl
from sklearn.externals._arff import DENSE_GEN, ArffDecoder, ArffException

from nearkin.runtime.errors import InputError
from nearkin.runtime.words import shorten
from nearkin.tables.files import limits
from nearkin.tables.lazy import Batch

_BATCH_CELLS = 1 << 18  # each is a Python object for a while
_QUOTED_CHARACTERS = 120  # keep a message short
_RELATION, _ATTRIBUTE = re.compile(r"(?i)^\s*@relation\s.*"), re.compile(r"(?i)^\s*@attribute\s+")
_VALUE_TYPE = re.compile(
    _ATTRIBUTE.pattern + r"""('.*?'|".*?"|\S+)\s+(?:numeric|real|integer|date|string)\b.*"""
)


def arff_batches(blocks: Iterable[bytes], name: str) -> Iterator[Batch]:
    number = characters = 0

    def lines() -> Iterator[str]:
        """The reader knows no dates and rounds long integers, so these are declared as strings."""
        nonlocal number, characters
        for line in (line for block in blocks for line in block.decode().removesuffix("\n").split("\n")):
            number, characters = number + 1, characters + len(line)
            if "@" in line:
                line = _VALUE_TYPE.sub(r"@attribute \1 string", _RELATION.sub("@relation table", line))
            yield _ATTRIBUTE.sub("@attribute ", line)

    try:
        table = ArffDecoder().decode(lines(), return_type=DENSE_GEN)
        attributes = table["attributes"]
        numbered = ((number, *row) for row in table["data"])
        step, count = max(1, _BATCH_CELLS // len(attributes)), 0
        while True:
            rows = list(islice(numbered, step))
            count += len(rows)
            limits.check_sparse(name, count, len(attributes), characters, "Save fewer columns.")
            numbers, *cells = zip(*rows, strict=True) if rows else [()] * (len(attributes) + 1)
            columns = (
                (title, pl.Series(column, dtype=pl.Categorical if isinstance(kind, list) else pl.String))
                for (title, kind), column in zip(attributes, cells, strict=True)
            )
            yield Batch(list(columns), np.array(numbers, np.int64))
            if len(rows) < step:
                return
    except (InputError, UnicodeError):
        raise
    except (ArffException, ValueError, IndexError) as error:
        # The reader's own words are a template that a % in the data would break.
        reason = re.sub(r",? (?:at|in) line %d\.?", "", getattr(error, "message", None) or str(error))
        raise InputError(
            f"{name}, line {number} is not readable ARFF ({shorten(reason, _QUOTED_CHARACTERS)}). "
            "Correct it, or export the table as CSV."
        ) from error
