"""Zip archives, ARFF, JSON with many keys, and the formats that are refused by name."""

import gzip
import io
import json
import tarfile
import zipfile

import pytest

from nearkin import InputError
from nearkin.tables.files import limits
from nearkin.tables.reading import read_table
from tests.tables.peak import peak_megabytes
from tests.tables.shown import shown
from tests.tables.test_formats import FILES, TYPED, folded


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("name", FILES)
def test_a_zip_of_one_table_in_any_format(read, name):
    extras = dict.fromkeys(["data/", f"__MACOSX/data/._{name}", "data/.DS_Store", "README.txt"], b"")
    assert folded(read(zipped({**extras, f"data/{name}": FILES[name]}))) == TYPED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.csv": "a\n1\n", "b.txt": "b\n2\n"}), "several files: 'a.csv', 'b.txt'"),
        (zipped({}), "holds no table"),
        (zipped({"a.zip": zipped({"a.csv": "a\n1\n"})}), "inside another"),
        (zipped({"a.csv": "a\n1\n"})[:-9], "not a readable workbook or zip"),
        ("+1 1:0.5 3:-2\n-1 2:1e-3\n", "LIBSVM"),
        ("# made by us\n0\n2 qid:1 1:0.5 # note\n", "LIBSVM"),
    ],
    ids=["several", "none", "nested", "cut short", "LIBSVM", "ranked LIBSVM"],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_tar_is_named(read, saved, mode):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        archive.add(saved("a\n1\n"), "a.csv")
    with pytest.raises(InputError, match="tar archive"):
        read(file.getvalue())


def test_a_zip_is_held_to_the_limit_of_decompression(read, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_EXPANDED_BYTES", 1 << 20)
    rows = b"a,b\n" + b"1,2\n" * 1_000_000
    for content in (rows, gzip.compress(rows, 1)):
        with pytest.raises(InputError, match="250 times"):
            read(zipped({"a": content}))


ARFF = """% Loans, 2024
@RELATION	my loans
@attribute 'loan size' REAL
@attribute	grade	{1, 2, 3}
@attribute "date due" date "yyyy-MM-dd HH:mm"
@attribute 'the job' {'head cook', nurse}
@attribute remark string

@data
1.234,2,"2024-01-31 10:00",'head cook','5%, or so'
% none known
?, ?, ?, ?, ?
{0 7, 2 '2024-02-01 00:00', 3 nurse, 4 ok}
"""


@pytest.mark.parametrize(
    "content", [ARFF, ARFF.replace("\n", "\r\n"), gzip.compress(ARFF.encode())], ids=[*"abc"]
)
def test_arff(read, content):
    table = read(content)
    assert table.rows.tolist() == [10, 12, 13]
    assert shown(table) == {
        "loan size": ("number", ["1.234", "", "7"]),
        "grade": ("category", ["2", "", "1"]),
        "date due": ("date", ["2024-01-31 10:00:00", "", "2024-02-01"]),
        "the job": ("category", ["head cook", "", "nurse"]),
        "remark": ("category", ["5%, or so", "", "ok"]),
    }


@pytest.mark.parametrize("row", ["1,2", "1,4,?,nurse,x", "5%,'"])
def test_a_faulty_arff_row_is_named(read, row):
    with pytest.raises(InputError, match="line 14 is not readable ARFF"):
        read(ARFF + row)


def keyed_rows(count):
    return [{"a": row % 97, f"w{row}": row} for row in range(count)]


@pytest.mark.parametrize("form", ["lines", "array", "dicts"])
def test_rows_that_each_bring_a_key(saved, form):
    rows = keyed_rows(4000)
    text = "\n".join(map(json.dumps, rows)) if form == "lines" else json.dumps(rows)
    table = read_table(rows if form == "dicts" else saved(text))
    assert table.take([2, 3, 4]).written("w3").to_list() == [None, 3, None]
    assert table.infer_all(["a"])[0].distinct == 97
    with pytest.raises(InputError, match=r"4,000 rows by 4,001 columns.*inputs="):
        table.infer_all(table.names)


def test_unused_keys_take_little_memory(saved):
    path = str(saved("\n".join(map(json.dumps, keyed_rows(200_000)))))
    code = f"read_table({path!r}).infer('a')\nassert sum(map(len, read_batches({path!r}))) == 200_000"
    assert peak_megabytes(code) < 600
