"""A small table in each format that `Dataset` reads, for the fuzzer to damage."""

import functools
import gzip
import io
import tempfile
from pathlib import Path

import pandas as pd
import pyreadstat


def _lines(header, rows):
    return "\n".join([header, *rows, ""]).encode()


TABLE = _lines(
    "a,b,c,n,w",
    (f"{'xy'[r % 2]},{r % 3},{r % 5 > 1},{r * r % 7}.5,{r % 4}" for r in range(24)),
)
TIMES = _lines(
    "iso,day first,named,zoned,clock,lasted",
    (
        f"2024-02-{r:02},{r}/03/2024,{r} Jan 2024,2024-03-{r:02}T08:30:00+01:00,"
        f"{r % 12 + 1}:15 pm,{r} days 01:00:00"
        for r in range(1, 25)
    ),
)
SERIES = _lines(
    "shop,month,kind,sales",
    (
        f"p{r // 12},2020-{r % 12 + 1:02}-01,{'ab'[r // 12 % 2]},{r * r % 11}.{r % 7}"
        for r in range(48)
    ),
)
NEW_ROWS = _lines(
    "day,region,grade,answer",
    ["2024-07-01,1,low,agree", "2024-08-15,4,high,refused", ",2,,disagree"],
)


@functools.cache
def table_files():
    """Their content, by name."""
    return {
        "plain.csv": TABLE,
        "titled.csv": b"Survey\r\n\r\n" + TABLE.replace(b",", b";").replace(b".", b","),
        "quoted.tsv": TABLE.replace(b",", b"\t")
        .replace(b"x", b'"x ""1""\n"')
        .replace(b"0.5", b"NA"),
        "utf-16.csv": TABLE.decode().replace("y", "é").encode("utf-16"),
        "spaced.txt": TABLE.replace(b",", b"  "),
        "totals.csv": TABLE + b"Total,24,,57,36\n",
        "times.csv": TIMES,
        "plain.csv.gz": gzip.compress(TABLE, mtime=0),
        **_binary_files(),
    }


def _binary_files():
    frame = pd.read_csv(io.BytesIO(TABLE)).astype({"c": int})
    frame["day"] = pd.date_range("2024-01-01", periods=len(frame))
    typed = frame.astype({"a": "category"})
    labels = {"variable_value_labels": {"b": {0: "low", 1: "mid", 2: "high"}}}
    writers = {
        "t.parquet": lambda path: typed.to_parquet(path, compression=None),
        "t.feather": lambda path: typed.to_feather(path, compression="uncompressed"),
        "t.xlsx": lambda path: frame.to_excel(path, index=False),
        "t.dta": lambda path: pyreadstat.write_dta(frame, path, **labels),
        "t.sav": lambda path: pyreadstat.write_sav(frame, path, **labels),
        "t.por": lambda path: pyreadstat.write_por(frame, path),
        "t.xpt": lambda path: pyreadstat.write_xport(frame, path),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, write in writers.items():
            write(f"{folder}/{name}")
        return {name: Path(folder, name).read_bytes() for name in writers}
