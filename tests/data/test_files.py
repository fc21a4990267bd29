"""Files as people and programs save them give the clean file's result, or a clear message."""

import bz2
import csv
import gzip
import io
import lzma
import os
import threading
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgmkit import DataError, DataWarning, OptionError, TooLarge, learn
from pgmkit.data import Dataset


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


CLEAN = "größe,kids,smoker\nklein,0,true\ngroß,2,false\nklein,1,false\n"
EXPECTED = {"größe": ["klein", "groß", "klein"], "kids": [0, 2, 1], "smoker": [True, False, False]}
VARIANTS = {
    "clean": CLEAN,
    "no final newline": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": "Survey\r\r" + CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeffSurvey\n" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode("utf-16")),
    "zstandard": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "spaces": CLEAN.replace(",", " "),
    "aligned": " " + CLEAN.replace(",", "   ").replace("\n", " \r\n ").replace("groß", '"groß"'),
    "padded": CLEAN.replace(",", " ,  "),
    "padded quotes": CLEAN.replace(",false", ', "false"'),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "empty rows": "\n" + CLEAN.replace("true\n", "true\n\n,,\n  \n") + ",\n\n",
    "title": "Survey of 2024\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title with a comma": "Survey\nMay, 2024\n\n" + CLEAN,
    "comment": "# saved by hand, twice\n" + CLEAN,
    "comments with separators": "# a, b, c\n# d\n" + CLEAN,
    "comments as wide as the table": "# a, b, c\n#d,e,f\n" + CLEAN,
    "comments with another separator": "# a, b\n# c, d\n" + CLEAN.replace(",", ";"),
    "zip": zipped({"t.csv": CLEAN}),
    "zip from macOS": zipped({"d/": "", "d/t.csv": CLEAN, "__MACOSX/d/._t.csv": "x"}),
    "ctrl-z": CLEAN + "\x1a",
    "ctrl-z in the last line": CLEAN.strip() + "\x1a",
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",,,,,\n"),
    "whole floats": CLEAN.replace(",2,", ",2.0,"),
    "decimal commas": CLEAN.replace(",", ";").replace(";2;", ";2,0;"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_result(variant, write, decoded):
    assert repr(decoded(Dataset(write(VARIANTS[variant])))) == repr(EXPECTED)


LABELS = st.text("ab ,;\t|\"'\né€是", max_size=6).map("x{}x".format)


@given(
    rows=st.lists(st.tuples(LABELS, st.integers(-5, 5), LABELS), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    told=st.booleans(),
)
def test_what_python_writes_is_never_misread(
    rows, separator, quoting, encoding, told, write, decoded
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("p", "q", "r"), *rows])
    path = write(text.getvalue().encode(encoding))
    types = dict.fromkeys("pqr", "categorical")
    try:
        dataset = Dataset(path, types=types, separator=separator if told else None)
    except DataError:
        assert not told
    else:
        for name, cells in zip("pqr", zip(*rows, strict=True), strict=True):
            found = decoded(dataset)[name]
            assert set(found) <= set(cells)  # of labels that differ only in spacing, one is kept
            assert [str(cell).split() for cell in found] == [str(cell).split() for cell in cells]


def test_windows_encodings(write, decoded):
    with pytest.warns(DataWarning, match="read as Windows-1252"):
        assert decoded(Dataset(write(CLEAN.encode("cp1252")))) == EXPECTED
    path = write("\n".join(["a", "да", "нет"]).encode("cp1251"))
    assert Dataset(path, encoding="cp1251").states == {"a": ("да", "нет")}


def test_an_accent_far_down(write):
    with pytest.warns(DataWarning, match="read as Windows-1252"):
        assert Dataset(write(b"a,b\n" + b"x,y\n" * 50_000 + b"\xe9,y\n")).states["a"] == ("x", "é")


@pytest.mark.parametrize("note", ["\nSource: our survey\n", ',,\n"* Rounded, twice",,\n,,\n'])
def test_a_note_below_the_table(note, write, decoded):
    with pytest.warns(DataWarning, match="Skipped the note below"):
        assert decoded(Dataset(write(CLEAN + note))) == EXPECTED


def test_a_file_of_many_blocks(write, decoded):
    values = np.random.default_rng(0).choice(["是否", "é" * 30, "two\nlines"], 70_000).tolist()
    text = "a,b\n" + "".join(f'"{value}",1\n' for value in values)
    for encoding in ("utf-8", "utf-16"):
        assert decoded(Dataset(write(text.encode(encoding))))["a"] == values


def test_one_row_and_one_column(write, decoded):
    assert decoded(Dataset(write("a,b\nx,1"))) == {"a": ["x"], "b": [1]}
    dataset = Dataset(write("a\nx y\n\nz\n"))
    assert decoded(dataset) == {"a": ["x y", "z"]}
    assert "Skipped 1 empty row" in repr(dataset)


def test_options_settle_the_layout(write, decoded):
    path = write("not a table\n1,5 x\n2,250 y\n")
    options = {"separator": " ", "decimal": ",", "skip_rows": 1, "header": False}
    dataset = Dataset(path, types="categorical", **options)
    assert decoded(dataset) == {"0": [1.5, 2.25], "1": ["x", "y"]}


def test_a_missing_header_is_noticed(write):
    path = write("yes,low\nno,high\nyes,low\n")
    with pytest.warns(DataWarning, match="header=False"):
        Dataset(path)
    assert len(Dataset(path, header=False)) == 3
    assert Dataset(write("0,1\n0,1\n1,0\n")).names == ("0", "1")


def test_a_saved_index_is_left_out(write):
    path = write(pd.DataFrame({"a": ["x", "y", "x"]}).to_csv())
    for source in (path, pd.read_csv(path)):
        with pytest.warns(DataWarning, match="Left out"):
            assert Dataset(source).names == ("a",)
    assert Dataset(write(",a,b\nx,1,1\nx,2,2\n")).names == ("0", "a", "b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff\n \n", "is empty"),
        ("a,b", "header but no rows"),
        ("a,b\n\n,\n", "no rows"),
        ("Title\n\na,b\nx,y\n\nx\nx,y\n", "Line 6 .* has 1 cell, but the table starts with 2"),
        ("a,b\nx,y\nx,y,z\n", "Line 3 .* has 3 cells"),
        ("a,b\n1,x,y\n2,x,y\n", "Line 2 .* has 3 cells"),
        ("a\n1,5\n2,7\n3,5\n", "taken for a title"),
        ("a;b\nx;y;z\nx\n", "Cannot tell what separates"),
        ("a;b, in kg\nx;1,5\ny;2,5\n", "Cannot tell what separates"),
        ("a,a\nx,y\n", "repeated: 'a'"),
        ("0,1,0\n1,1,0\n", "header=False"),
        (",Group,,\na,b,c,d\nw,x,y,z\n", "most of its cells are empty"),
        ('a,b\nx,y\nx,"y\nx,y\nx,y\n', "quote in row 2 .* never closed"),
        ("a;b\nx;1,000\ny;2,500\n", "'1,000' in row 1.*decimals or thousands"),
        ("a;b\nx;1\ny;2.000\n", "'2.000' in row 2.*decimals or thousands"),
        (CLEAN.encode("utf-16-le"), "NUL"),
        (b"\x81\x8d\xff\x90", "nor text"),
        ("a b c\nr1 1 2 3\nr2 4 5 6\nr3 7 8 9\n", "Line 2 .* has 4 cells"),
        ('a,b\nx,"1,250.5"\ny,"2,300.25"\n', "marked thousands"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Cannot read.*complete"),
        (b"PK\x03\x04....", "spreadsheet"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "unpack it"),
        (zipped({"a.csv": CLEAN}).replace(b"a.csv", b"b.csv", 1), "cannot be unpacked"),
        ('[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]\n', "is JSON, not a table"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "is JSON, not a table"),
        ("a;b\nx;\u22121,000\ny;\u22122,500\n", "decimals or thousands"),
        (b"PAR1\x15 and no more", "Cannot read.*complete"),
    ],
)
def test_unusable_files(content, message, write):
    with pytest.raises(DataError, match=message):
        Dataset(write(content))


def test_a_zip_archive_keeps_the_memory_limit(write):
    with pytest.raises(TooLarge, match="even the start"):
        learn(write(zipped({"t.csv": "a,b\n" * 600_000})), memory_limit=2**20)


def test_a_unicode_minus(write):
    path = write("a,b\n\u22121.5,\u22122\n2.5e\u22121,-2\n0.5,3\n")
    assert Dataset(path).to_arrow().to_pydict() == {"a": [-1.5, 0.25, 0.5], "b": [-2, -2, 3]}


def test_comments_are_told_from_a_header_with_a_hash(write, decoded):
    assert decoded(Dataset(write("# c, d\n# e\nu,v\na,b\nc,d\n"))) == {
        "u": ["a", "c"],
        "v": ["b", "d"],
    }
    for rows in ("1,2\n2,1\n1,1\n", "NA,a\n2,b\n1,a\n", "#f,a\n#0,b\nred,a\n"):
        dataset = Dataset(write("# made by hand\n# x,y\n" + rows))
        assert (dataset.names, len(dataset)) == (("# x", "y"), 3)


def test_a_long_gzip_cut_short(write):
    packed = gzip.compress(b"a,b\n" + b"x,y\n" * 600_000)
    with pytest.raises(DataError, match="complete"):
        Dataset(write(packed[:-100]))


def test_paths_that_are_not_files(write):
    path = write(CLEAN)
    with pytest.raises(DataError, match=r"no file .*did you mean 'table\.csv'"):
        Dataset(path.with_name("tabel.csv"))
    with pytest.raises(DataError, match="is a folder with other files than Parquet"):
        Dataset(path.parent)


def test_a_pipe(tmp_path, decoded):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert decoded(Dataset(pipe)) == EXPECTED


def test_parquet(tmp_path, decoded):
    frame = pd.DataFrame(EXPECTED, index=[9, 3, 5])
    frame["a.b"] = pd.Categorical(["low", "high", "low"], ["low", "mid", "high"], ordered=True)
    frame.to_parquet(path := tmp_path / "table.parquet", row_group_size=2)
    dataset = Dataset(path)
    assert decoded(dataset) == frame.to_dict("list")
    assert dataset.states["a.b"] == ("low", "mid", "high")
    with pytest.raises(OptionError, match="only to text files"):
        Dataset(path, separator=";")


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_in_other_encodings(encoding, tmp_path, decoded):
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table(EXPECTED), path, use_dictionary=False, column_encoding={"größe": encoding}
    )
    assert decoded(Dataset(path)) == EXPECTED


def test_a_folder_of_parquet_files(tmp_path, decoded):
    pq.write_to_dataset(pa.table(EXPECTED), tmp_path, partition_cols=["kids"])
    (tmp_path / "_SUCCESS").touch()
    expected = pd.DataFrame(EXPECTED).sort_values("kids").to_dict("list")
    assert decoded(Dataset(tmp_path)) == expected
    pq.write_table(pa.table({"other": [1]}), tmp_path / "z.parquet")
    with pytest.raises(DataError, match="folder of unlike files"):
        Dataset(tmp_path)


@pytest.mark.parametrize("name", ["alarm.csv.gz", "insurance.csv.gz", "coronary.csv"])
def test_public_tables_agree_with_pandas(name, shared, decoded):
    path = shared / "data" / "tables" / name
    assert decoded(Dataset(path)) == pd.read_csv(path, keep_default_na=False).to_dict("list")


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_the_row_names_of_write_table(separator, write):
    text = '"arm"|"n"\n"1"|"low dose"|5\n"2"|"none"|7\n"4"|"none"|5\n'.replace("|", separator)
    with pytest.warns(DataWarning, match="Left out"):
        assert Dataset(write(text)).states == {"arm": ("low dose", "none"), "n": (5, 7)}
    with pytest.raises(DataError, match="has 3 cells"):
        Dataset(write('"arm","n"\n"a",5,\n"b",7,\n'))
