"""Continuous and count columns, from every source."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgmkit import DataError, Dataset, DataWarning, OptionError
from pgmkit.data import as_dataset

FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@pytest.fixture(scope="module")
def sources(write):
    """The same column in each kind of source."""

    def each(values):
        cells = ["" if value is None else repr(value) for value in values]
        yield {"x": values}
        yield {"x": np.array(values, dtype=object)}
        yield pd.DataFrame({"x": values})
        yield pd.DataFrame({"x": pd.array(values, dtype="Float64")})
        yield pl.DataFrame({"x": values}, schema={"x": pl.Float64})
        yield pa.table({"x": pa.chunked_array([values[:1], values[1:]], pa.float64())})
        yield write("x,y\n" + "".join(f"{cell},a\n" for cell in cells))
        yield write("x,y\n" + "".join(f" {cell} ,a\n\n" for cell in cells) + ",\n")
        yield write("x;y\n" + "".join(f"{cell.replace('.', ',')};a\n" for cell in cells))

    return each


@given(values=st.lists(FLOATS, max_size=30), position=st.integers(0, 30))
def test_any_numbers_survive_any_source(values, position, sources):
    values.insert(position, 0.5)
    for source in sources(values):
        data = Dataset(source)
        assert data.types["x"] == "continuous"
        assert "x" not in data.states
        assert data.values("x").tolist() == values


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "i8", "u2", "O"])
def test_arrays_of_any_type_and_layout(dtype):
    matrix = (np.random.default_rng(0).random((600, 70)) * 1000).astype(dtype)
    for view in (matrix, np.asfortranarray(matrix), matrix[::-2, ::-2]):
        data = Dataset(view)
        assert np.array_equal([data.values(name) for name in data.names], view.T.astype(float))


def test_values_are_a_frozen_copy():
    column = np.array([0.5, 2.0])
    data = Dataset({"x": column, "n": [3, 0], "c": ["a", "b"]}, types={"n": "count"})
    column[0] = 9
    for copy in (data, pickle.loads(pickle.dumps(data)), Dataset(data)):
        assert copy.types == {"x": "continuous", "n": "count", "c": "categorical"}
        assert copy.values("x").tolist() == [0.5, 2]
        assert copy.values("n").dtype == np.float64
        assert copy.values("x").flags.c_contiguous
        assert not copy.values("x").flags.writeable
    expected = repr({"x": [0.5, 2.0], "n": [3, 0], "c": ["a", "b"]})
    assert repr(data.to_pandas().to_dict("list")) == repr(data.to_arrow().to_pydict()) == expected
    assert repr(data.to_polars().to_dict(as_series=False)) == expected
    assert Dataset(data, types={"n": "categorical"}).states["n"] == (0, 3)
    with pytest.raises(OptionError, match="'x' is continuous"):
        data.codes("x")


@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize(("distinct", "kind"), [(20, "ordinal"), (21, "continuous")])
def test_whole_numbers_are_guessed_by_how_many_there_are(step, distinct, kind, sources):
    varied = [float(step * number) for number in range(distinct)]
    for values in (varied, [0.0] * 999 + varied):
        for source in sources(values):
            data = Dataset(source)
            assert data.types["x"] == kind
            assert f"taken as {kind[:7]}" in repr(data)


@pytest.mark.parametrize(
    ("value", "kind", "message"),
    [
        (np.inf, None, "'x' has inf in row 3"),
        (-np.inf, "count", "'x' has -inf in row 3"),
        (-1.0, "count", "'x' has -1 in row 3"),
        (2.5, "count", "'x' has 2.5 in row 3"),
        (None, None, r"'x' \(1 missing value, first in row 3"),
        (None, "count", r"'x' \(1 missing value, first in row 3"),
    ],
)
def test_values_that_a_type_does_not_allow(value, kind, message, sources):
    for source in sources([1.0, 700.0, value, *map(float, range(30))]):
        with pytest.raises(DataError, match=message):
            as_dataset(Dataset(source, types=kind and {"x": kind}))


@pytest.mark.parametrize("types", [None, {"x": "continuous"}])
def test_a_stray_word_far_down(types, write):
    cells = [f"{row}.5" for row in range(300)] + ["<0.5"]
    for source in ({"x": cells}, write("\n".join(["x", *cells]))):
        with pytest.raises(DataError, match=r"'x' .*'<0.5' in row 301"):
            Dataset(source, types=types)


@pytest.mark.parametrize(
    "form", ["{},250.5", "{}.250,5", "{} 250,5", "{},000,000", "${}", "{}.5 %"]
)
def test_formatted_numbers_are_not_taken_for_labels(form, write):
    cells = [form.format(row) for row in range(1, 60)]
    for source in ({"x": cells}, write("x\n" + "".join(f'"{cell}"\n' for cell in cells))):
        with pytest.raises(DataError, match=r"'x' has numbers with signs.* in row 1"):
            Dataset(source)


def test_declared_missing_values_among_measurements(write):
    for source in ({"x": [0.5, -99.0]}, write("x\n0.5\n-99\n")):
        with pytest.raises(DataError, match="1 missing value, first in row 2"):
            as_dataset(Dataset(source, missing=[-99]))


def test_numbers_that_are_stored_as_text(write):
    cells = [f"{row % 30}.5" for row in range(90)]
    with pytest.warns(DataWarning, match="though stored as text: 'x'"):
        assert Dataset({"x": cells}).values("x").tolist() == list(map(float, cells))
    assert Dataset({"x": ["007", " 2"]}, types="count").values("x").tolist() == [7, 2]
    codes = [str(1000 + row % 30) for row in range(90)] + ["0042"]
    assert Dataset(write("\n".join(["x", *codes]))).states["x"][0] == "0042"


def test_a_file_of_many_blocks(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(25_000, 3)), columns=list("abc"))
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    with pytest.warns(DataWarning, match="Left out ''"):
        assert Dataset(tmp_path / "t.csv").to_pandas().equals(frame)
    assert Dataset(tmp_path / "t.parquet").to_pandas().equals(frame)


def test_a_missing_header_is_noticed(write):
    with pytest.warns(DataWarning, match="header=False"):
        Dataset(write("0.1,2.5\n0.7,3.25\n"))
    assert Dataset(write("2023,2024\n0.7,3.25\n")).names == ("2023", "2024")


def test_groups_and_interventions(write):
    path = write("x,farm,forced\n0.5,b,1\n1.5,a,0\n2.5,b,0\n")
    by_name = Dataset(path, groups="farm", interventions={"x": "forced"})
    masks = {"x": np.array([True, False, False])}
    by_array = Dataset({"x": [0.5, 1.5, 2.5]}, groups=["b", "a", "b"], interventions=masks)
    for data in (by_name, by_array, Dataset(by_name), pickle.loads(pickle.dumps(by_name))):
        assert data.names == ("x",)
        assert (data.groups.tolist(), data.group_labels) == ([1, 0, 1], ("a", "b"))
        assert data.groups.dtype == np.uint32
        assert data.interventions["x"].tolist() == [True, False, False]
        assert not data.interventions["x"].flags.writeable
        assert repr(data).splitlines() == [
            "Dataset: 3 rows, 1 column, 2 groups",
            "  x  continuous   0.5 to 2.5; set in 1 row",
        ]
    assert masks["x"].flags.writeable


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["a", None]}, "groups has 1 missing value, first in row 2"),
        ({"groups": ["a"]}, "groups has 1 value"),
        ({"groups": "farm"}, "no column 'farm'"),
        ({"interventions": {"y": [True, False]}}, "no column 'y'"),
        ({"interventions": {"x": [0, 5]}}, "has 5 in row 2.*whether 'x' was set"),
        ({"interventions": {"x": [True, None]}}, "has a missing value in row 2"),
    ],
)
def test_unusable_groups_and_interventions(options, message):
    with pytest.raises(DataError, match=message):
        Dataset({"x": [0.5, 1.5]}, **options)
