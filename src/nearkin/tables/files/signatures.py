"""How each format starts."""

import re

from nearkin.runtime.errors import InputError

ZIP = (b"PK\x03\x04", b"PK\x05\x06")  # the second has no members
OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
JSON_LINES = re.compile(r'\s*\{\s*["}]')
JSON_ARRAY = re.compile(r"\s*\[" + JSON_LINES.pattern)
ARFF = re.compile(r"(?i)(?:\s*+%.*+)*+\s*+@relation\s")

_LIBSVM_ROW = rb"[-+\d.,eE]++(?:[ \t]++qid:\d++)?(?:[ \t]++\d++:[-+\d.eE]++)"
_REFUSED = {
    rb"ARROW1|SQLite f|\x80[\x04\x05]\x95|\x93NUMPY|\$FL2|<stata_d": (
        "is in another program's own format. Export it as CSV or Parquet."
    ),
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": (
        "is compressed, but not with gzip or zip. Decompress it first."
    ),
    rb"(?s:.{257})ustar(?:\0|  \0)": "is a tar archive. Unpack it, and name the table in it.",
    # A number and a time of day, as in "1 10:30", are no such row.
    rb"(?:(?:#.*+|[-+\d.]++ *+\r?)\n)*+(?![\d.]+[ \t]+\d\d?:\d\d\s*\n)"
    + _LIBSVM_ROW
    + rb"++[ \t]*+(?:#.*+)?\r?(?:\n|\Z)": (
        "is in LIBSVM format, with cells such as 3:0.5. Convert it to CSV or Parquet; "
        "sklearn.datasets.load_svmlight_file reads it."
    ),
}


def refuse_other_formats(start: bytes, name: str) -> None:
    for signature, problem in _REFUSED.items():
        if re.match(signature, start):
            raise InputError(f"{name} {problem}")
