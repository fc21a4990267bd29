"""Tables as Excel, Stata, SPSS and Arrow save them."""

import datetime as dt
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner

import pgmkit as pk
from pgmkit.cli import main
from robustness.table_files import table_files

FRAME = pd.DataFrame(
    {
        "arm": ["a", "b", "a", "b"],
        "dose": [0.1, 1250.125, None, 3.0],
        "visits": [0, 2, 1, 2],
        "day": [dt.date(2024, 1, day) for day in (2, 3, 5, 30)],
    }
)
WRITERS = {
    "xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "feather": FRAME.to_feather,
    "dta": lambda path: pyreadstat.write_dta(FRAME, path),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_each_format_gives_the_frame(extension, tmp_path):
    WRITERS[extension](path := tmp_path / f"t.{extension}")
    assert pk.Dataset(path).to_arrow().equals(pk.Dataset(FRAME).to_arrow())
    with pytest.raises(pk.OptionError, match="separator applies only"):
        pk.Dataset(path, separator=";")
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(pk.DataError, match="Cannot read"):
        pk.Dataset(path)


@pytest.mark.parametrize(
    ("name", "sound", "damaged"),
    [
        ("t.sav", b"\5\0\2\x08\5\0B ", b"\1\0\2\x08\5\0B "),  # labelled numbers in a text format
        ("t.feather", b"\0xy\0", b"\0x\xff\0"),  # a label that is not UTF-8
        ("t.parquet", b"\x18\x01b\0", b"\x18\x01\xff\0"),  # a name that is not UTF-8
    ],
    ids=["sav", "feather", "parquet"],
)
def test_damage_that_its_library_does_not_check(name, sound, damaged, tmp_path):
    content = table_files()[name]
    assert sound in content
    (tmp_path / name).write_bytes(content.replace(sound, damaged))
    with pytest.raises(pk.DataError, match="Cannot read"):
        pk.Dataset(tmp_path / name)


def test_sheets_titles_and_totals(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Trial 7"],
        [],
        ["site", "code", "n"],
        ["x", "007", 3],
        ["y", 12, "4"],
        ["Total", None, 7],
    ):
        book.active.append(row)
    book.create_sheet("empty")
    book.create_sheet("more", 0).append(["a"])
    book["more"].append([True])
    book.save(path := tmp_path / "t.xlsx")
    with pytest.warns(pk.DataWarning, match=r"to read 'more', pass sheet=|Left out the last row"):
        assert pk.Dataset(path).states == {"site": ("x", "y"), "code": ("007", "12"), "n": (3, 4)}
    assert pk.Dataset(path, sheet="more").states == {"a": (True,)}
    with pytest.raises(pk.DataError, match=r"no sheet 'More'.*did you mean 'more'"):
        pk.Dataset(path, sheet="More")


def test_merged_cells_and_errors(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], [None, "arm", "x"], [None, "a", 0.5], [None, None, "#N/A"], [None, "b", 1.5]):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(path := tmp_path / "t.xlsx")
    assert pk.Dataset(path).to_arrow().to_pydict() == {
        "arm": ["a", "a", "b"],
        "x": [0.5, None, 1.5],
    }
    book.active["C4"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(pk.DataError, match="'#DIV/0!' in row 2"):
        pk.Dataset(path)


def test_value_labels_and_missing_codes_of_spss(tmp_path):
    frame = pd.DataFrame(dict.fromkeys(["health", "region", "scale"], (3, 1, 9, 2)))
    labels = {1: "poor", 2: "fair", 3: "good", 9: "refused"}
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "t.sav",
        variable_value_labels={"health": labels, "region": labels, "scale": {1: "lo", 9: "hi"}},
        variable_measure={"health": "ordinal", "region": "nominal"},
        missing_ranges={"health": [9]},
    )
    data = pk.Dataset(path)
    assert data.types == {"health": "ordinal", "region": "categorical", "scale": "ordinal"}
    assert data.states["health"] == ("poor", "fair", "good")
    assert data.codes("health").tolist() == [2, 0, 255, 1]
    assert data.states["scale"] == (1, 2, 3, 9)
    for code in (9, "refused"):
        data = pk.Dataset(path, missing={"region": [code]}, columns=["region"])
        assert data.codes("region").tolist() == [2, 0, 255, 1]
        assert pk.learn(data).log_likelihood(path)[2] == pytest.approx(0)
    assert pk.Dataset(path, types="continuous").values("region").tolist() == [3, 1, 9, 2]


def test_value_labels_and_missing_codes_of_stata(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"x": [2, 1, "a"], "y": [0.5, "b", 1.5]}),
        path := tmp_path / "t.dta",
        variable_value_labels={"x": {1: "yes", 2: "no", "a": "refused"}},
        missing_user_values={"x": ["a"], "y": ["b"]},
    )
    data = pk.Dataset(path)
    assert (data.states["x"], data.codes("x").tolist()) == (("yes", "no"), [1, 0, 255])
    np.testing.assert_array_equal(data.values("y"), [0.5, np.nan, 1.5])


def test_the_command_takes_sheets_codes_and_cut_points(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.fillna(-1).to_excel("t.xlsx", sheet_name="rows", index=False)
    flags = "--sheet rows --missing-in dose=-1 --cut-points dose=1,5 --cut-points day=2024-01-04"
    result = CliRunner().invoke(main, ["learn", "t.xlsx", "-o", "m.json", *flags.split()])
    assert result.exit_code == 0, result.output
    net = pk.load("m.json")
    assert net.cut_points == {"dose": (1, 5), "day": (19_726,)}
    assert net.log_evidence({"dose": -1}) == 0


def test_without_the_extra(tmp_path, monkeypatch):
    WRITERS["xlsx"](tmp_path / "t.xlsx")
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match=r"\[files\]"):
        pk.Dataset(tmp_path / "t.xlsx")


def test_reading_runs_no_code_from_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "t.sav").write_bytes(table_files()["t.sav"])
    expected = pk.Dataset(tmp_path / "t.sav").names
    for module in ("sitecustomize", "pickle", "numpy"):
        (tmp_path / f"{module}.py").write_text("open('ran', 'w').close()")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")  # as in a notebook
    assert pk.Dataset("t.sav").names == expected
    assert not (tmp_path / "ran").exists()
