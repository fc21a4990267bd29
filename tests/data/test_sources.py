"""Every kind of in-memory source gives the values that were put in."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgmkit import DataError, OptionError
from pgmkit.data import Dataset, as_dataset
from pgmkit.data.values import normal_form

TEXT = st.text(st.characters(codec="utf-8"), min_size=1, max_size=40).filter(str.strip)
POOLS = st.one_of(
    st.lists(values, min_size=1, max_size=8, unique_by=lambda value: normal_form(str(value)))
    for values in (TEXT, st.booleans(), st.integers(-130, 130), st.integers(-(2**63), 2**63 - 1))
)
COLUMNS = POOLS.flatmap(lambda pool: st.lists(st.sampled_from(pool), min_size=1, max_size=40))
BUILDERS = {
    "list": lambda values: {"x": values},
    "objects": lambda values: {"x": np.array(values[::-1], dtype=object)[::-1]},
    "pandas": lambda values: pd.DataFrame({"x": values}),
    "nullable": lambda values: pd.DataFrame({"x": pd.array(values)}),
    "polars": lambda values: pl.DataFrame({"x": values}),
    "arrow": lambda values: pa.table({"x": values}),
    "sliced": lambda values: pa.table({"x": [None] * 3 + values}).slice(3),
    "chunked": lambda values: pa.table(
        {"x": pa.chunked_array([values[:1], values[1:]], pa.array(values).type)}
    ),
    "dictionary": lambda values: pa.record_batch({"x": pa.array(values).dictionary_encode()}),
}


@given(values=COLUMNS)
def test_any_column_survives_any_source(values, decoded):
    for build in BUILDERS.values():
        dataset = Dataset(build(values), types={"x": "categorical"}, missing=[])
        assert repr(decoded(dataset)) == repr({"x": values})
        assert dataset.states["x"] == tuple(sorted(set(values)))


@pytest.mark.parametrize("source", BUILDERS)
@pytest.mark.parametrize("value", ["a", 7, 7000, True])
def test_a_null_is_a_missing_value_in_any_source(source, value):
    with pytest.raises(DataError, match=r"'x' \(2 missing values, first in row 3\)"):
        as_dataset(BUILDERS[source]([value, value, None, value, None]))


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefd", ">i4", ">f8", "U3", "O"])
@pytest.mark.parametrize("pool", [[0, 1], [-128, 5, 127], [0, 128, 255], [-129, 3], [1, 257]])
def test_arrays_of_any_type_and_layout(dtype, pool, decoded):
    matrix = np.random.default_rng(0).choice(pool, (300, 5)).astype(dtype)
    for view in (matrix, np.asfortranarray(matrix), matrix[::-2, ::-2], matrix[:1], matrix[:, :1]):
        dataset = Dataset(view, types="categorical")
        assert decoded(dataset) == {str(at): column.tolist() for at, column in enumerate(view.T)}


@pytest.mark.parametrize("states", [255, 256, 257, 65_535])
@pytest.mark.parametrize("spell", [int, "a long and common start {}".format])
def test_many_states(states, spell, decoded):
    values = [spell(number) for number in range(states)] * 2
    for source in ({"x": values}, pa.table({"x": values})):
        assert decoded(Dataset(source, types="categorical")) == {"x": values}


@pytest.mark.parametrize("states", [65_536, 140_000])
def test_too_many_states(states):
    with pytest.raises(DataError, match=rf"'x' has {states:,} distinct values.*65,535"):
        Dataset({"x": np.arange(states)}, types="categorical")


def test_numbers_close_to_whole_ones_stay_apart():
    values = [1.0, np.nextafter(1, 2), 1e-300, 0.0, -0.0, 2.0**52 + 1]
    dataset = Dataset({"x": np.array(values), "y": np.float32([0.1] * 6)}, types="categorical")
    assert dataset.states == {"x": tuple(sorted(set(values))), "y": (0.1,)}


def test_masked_cells_are_missing_values():
    matrix = np.ma.array([[1, 2], [3, 4]], mask=[[0, 0], [0, 1]])
    with pytest.raises(DataError, match=r"missing values: '1' \(1 missing value, first in row 2\)"):
        as_dataset(matrix)
    assert Dataset(matrix, columns=["0"]).states == {"0": (1, 3)}


@pytest.mark.parametrize(
    "column",
    [
        np.array([1, np.nan]),
        pa.array([1, float("nan")]),
        pl.Series([1, float("nan")], dtype=pl.Float64),
        pl.Series(["a", None], dtype=pl.Enum(["a"])),
        pl.Series(["a", None], dtype=pl.Categorical),
        pd.Categorical(["a", None]),
        pd.to_datetime(["2024-01-01", None]),
        pd.array(["a", None], dtype="string[python]"),
        ["a", pd.NA],
        ["a", " "],
    ],
)
def test_other_missing_values(column):
    with pytest.raises(DataError, match="1 missing value, first in row 2"):
        as_dataset({"x": column})


def test_a_column_of_nulls_alone():
    with pytest.raises(DataError, match="no row has a value"):
        Dataset(pa.table({"x": [None, None]}))


def test_dates_declared_categorical_are_text_in_every_library():
    days = [datetime.date(2024, 3, 1), datetime.date(2023, 1, 2)]
    stamps = np.array(days, dtype="datetime64[ns]")
    columns = [days, stamps, list(stamps), pd.Series(stamps), pl.Series(days), pa.array(stamps)]
    dataset = Dataset(dict(enumerate(columns)), types="categorical")
    assert set(dataset.states.values()) == {("2023-01-02", "2024-03-01")}


def test_other_values_become_plain(decoded):
    source = {
        "bins": pd.cut([1, 7], [0, 5, 10]),
        "numpy": [np.int32(1), 2.0],
        "decimal": [decimal.Decimal(1), decimal.Decimal("2.0")],
        "bytes": np.array([b"a", b"bc"]),
        "sparse": pd.arrays.SparseArray([0, 1]),
    }
    assert decoded(Dataset(source)) == {
        "bins": ["(0, 5]", "(5, 10]"],
        "numpy": [1, 2],
        "decimal": [1, 2],
        "bytes": ["a", "bc"],
        "sparse": [0, 1],
    }


def test_chunks_with_their_own_dictionaries(decoded):
    parts = [[f"{part}{number}" for number in range(100)] for part in "ab"]
    chunks = [pa.DictionaryArray.from_arrays(np.arange(100, dtype="i1"), part) for part in parts]
    assert decoded(Dataset({"x": pa.chunked_array(chunks)})) == {"x": parts[0] + parts[1]}


def test_names_become_text_and_keep_their_order():
    frame = pd.DataFrame([[1, 2, 3]], columns=["größe", 0, "a b"], index=[9])
    assert Dataset(frame, types={0: "categorical"}).names == ("größe", "0", "a b")
    assert Dataset(frame.to_records(index=False)).names == ("größe", "0", "a b")
    assert Dataset(pa.table(frame[["a b"]].set_axis(["row"]))).names == ("a b",)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({}, "no rows"),
        ({"a": []}, "no rows"),
        (np.zeros((3, 0)), "no columns"),
        (np.zeros(3), r"shape \(3,\)"),
        ({"a": [1, 2], "b": [1]}, "'b' has 1 row, but 'a' has 2"),
        ({"a": "yes"}, "'a' must be a list"),
        ({"a": np.zeros((2, 2))}, "'a' must have one dimension"),
        ({"a": [[1], [2]]}, "'a' must hold one plain value"),
        ({"a": [object()]}, "'a' holds <object"),
        ({"a": np.array([1j])}, "'a' has the type complex"),
        (pa.table({"a": [[1]]}), "'a' has the type list"),
        ({1: [1], "1": [2]}, "repeated: '1'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "repeated: 'a'"),
        ({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], [1, 0])}, "different pandas indexes"),
    ],
)
def test_unusable_tables(source, message):
    with pytest.raises(DataError, match=message):
        Dataset(source)


@pytest.mark.parametrize("source", [None, [[1, 2]], pd.Series([1]), pl.LazyFrame({"a": [1]})])
def test_things_that_are_not_tables(source):
    with pytest.raises(OptionError, match="must be a path"):
        Dataset(source)


def test_libraries_are_imported_only_when_needed(write):
    program = """
import sys
from pgmkit.data import Dataset
Dataset({"a": [1, 2]})
assert not {"pandas", "polars", "pyarrow", "charset_normalizer"} & set(sys.modules)
Dataset(sys.argv[1])
assert not {"pandas", "polars"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, write("a,b\nx,1\n")], check=True)
