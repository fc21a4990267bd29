"""What a Dataset offers once it is built, and encoding rows against known states."""

import pickle

import numpy as np
import pandas as pd
import pytest

from pgmkit import DataError
from pgmkit.data import Dataset, StateIndex, as_dataset, encode_rows

COLUMNS = {"level": ["high", "low", "high"], "kids": [2, 0, 1], "smoker": [True, False, True]}


@pytest.fixture
def dataset():
    return Dataset(COLUMNS, states={"level": ["low", "mid", "high"]}, weights=[1, 0, 2.5])


def test_later_changes_to_the_source_do_not_show(decoded):
    codes, weights = np.array([0, 1], dtype=np.uint8), np.ones(2)
    frame = pd.DataFrame({"x": pd.Categorical([0, 1])})
    datasets = [
        Dataset({"x": codes}),
        Dataset({"x": codes.view(np.int8)}),
        Dataset.from_codes({"x": codes}, {"x": (0, 1)}),
        Dataset(frame, weights=weights),
    ]
    codes[0], weights[0], frame.loc[0, "x"] = 1, 9, 1
    assert all(decoded(dataset) == {"x": [0, 1]} for dataset in datasets)
    assert datasets[-1].weights.tolist() == [1, 1]


def test_copies_are_equal_and_read_only(dataset, decoded):
    for copy in (pickle.loads(pickle.dumps(dataset)), Dataset(dataset)):
        assert decoded(copy) == COLUMNS
        assert copy.states == dataset.states
        assert copy.types == dict.fromkeys(COLUMNS, "categorical") | {"kids": "ordinal"}
        assert copy.weights.tolist() == [1, 0, 2.5]
        assert not copy.weights.flags.writeable
        with pytest.raises(TypeError):
            copy.states["kids"] = ()


def test_summary(dataset):
    assert repr(dataset).splitlines() == [
        "Dataset: 3 rows, 3 columns, total weight 3.5",
        "  level   categorical  'low', 'mid', 'high'",
        "  kids    ordinal      0, 1, 2",
        "  smoker  categorical  False, True",
        "Whole numbers taken as ordinal: 'kids'.",
        "To change a type, declare it categorical, ordinal, continuous or count in types=.",
    ]


def test_exports(dataset):
    frame, polars, arrow = dataset.to_pandas(), dataset.to_polars(), dataset.to_arrow()
    for columns in (frame.to_dict("list"), polars.to_dict(as_series=False), arrow.to_pydict()):
        assert repr(columns) == repr(COLUMNS)
    assert all(Dataset(table).states == dataset.states for table in (frame, polars, arrow))
    frame.loc[0, "kids"] = 0
    assert dataset.codes("kids")[0] == 2


@pytest.mark.parametrize("states", [1, 128, 129, 256, 40_000])
@pytest.mark.parametrize("rows", [0, 1])
def test_from_codes(states, rows, decoded):
    dataset = Dataset.from_codes({"x": np.full(rows, states - 1)}, {"x": range(states)})
    assert len(dataset) == len(dataset.to_pandas()) == len(dataset.to_polars()) == rows
    assert decoded(dataset) == dataset.to_arrow().to_pydict() == {"x": [states - 1] * rows}


@pytest.mark.parametrize("codes", [[2], [-1], [256], [0.0], [[0]], [0, 1]])
def test_from_codes_checks_the_codes(codes):
    with pytest.raises(DataError):
        Dataset.from_codes({"x": np.array(codes), "y": np.array([0])}, {"x": (1, 2), "y": (1,)})


def test_weights_from_a_column(write):
    for source in ({"x": ["a", "b"], "n": [3, 0.5]}, write("x;n\na;3\nb;0,5\n")):
        dataset = Dataset(source, weights="n")
        assert dataset.names == ("x",)
        assert dataset.weights.tolist() == [3, 0.5]


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_sampling_weights_sum_to_the_effective_size(scale):
    dataset = Dataset(COLUMNS, sampling_weights=np.array([1, 1, 2]) * scale)
    assert dataset.weights == pytest.approx(np.array([1, 1, 2]) / 4 * (16 / 6))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "2 values, but the data has 3 rows"),
        ([1, -1, 1], "-1.0 in row 2"),
        ([1, np.inf, 1], "inf in row 2"),
        ([1, None, 1], "a missing value in row 2"),
        (np.array([1, np.nan, 1]), "a missing value in row 2"),
        (np.ma.array([1, 1, 1], mask=[0, 1, 0]), "a missing value in row 2"),
        ([0, 0, 0], "sums to 0"),
        ([1e308] * 3, "sums to inf"),
        ("level", "column 'level' has 'high' in row 1"),
        (pd.Series([1, 2, 3], index=[2, 1, 0]), "different pandas indexes"),
    ],
)
def test_unusable_weights(weights, message):
    with pytest.raises(DataError, match=message):
        Dataset(pd.DataFrame(COLUMNS), weights=weights)


def test_as_dataset_checks_only_the_columns_asked_for(dataset):
    assert as_dataset(dataset, columns=["kids"]) is dataset
    source = {**COLUMNS, "dose": [0.5, None, []]}
    assert as_dataset(source, columns=["smoker", "kids"]).names == ("smoker", "kids")
    for given in (source, dataset):
        with pytest.raises(DataError, match="no column 'age'"):
            as_dataset(given, columns=["age"])


def test_rows_are_matched_by_name_and_value(dataset):
    states = {"smoker": (True, False), "level": ("high", "none", "low"), "kids": tuple(range(300))}
    frame = pd.DataFrame({**COLUMNS, "extra": [0.5, None, 1]}, index=[9, 3, 5])
    for source in (frame, dataset):
        codes = encode_rows(source, states)
        assert [column.tolist() for column in codes.values()] == [[0, 1, 0], [0, 2, 0], [2, 0, 1]]
        assert [column.dtype for column in codes.values()] == ["uint8", "uint8", "uint16"]
    assert encode_rows(frame[:1], states)["kids"].tolist() == [2]
    assert encode_rows(frame[:0], states)["kids"].tolist() == []


@pytest.mark.parametrize(
    ("cell", "states"),
    [
        ("1", (0, 1)),
        ("1", ("0", "1")),
        ("1.0", ("0", "1")),
        ("01", ("1", "01")),
        ("True", (False, True)),
        ("True", ("False", "True")),
        ("TRUE", ("true", "TRUE")),
        ("0.50", (1.0, 0.5)),
        ("NA", ("EU", "NA")),
    ],
)
def test_cells_match_states_of_any_type(cell, states, write):
    assert encode_rows(write(f"x\n{cell}\n"), {"x": states})["x"].tolist() == [1]


def test_a_value_matches_only_an_unambiguous_state():
    assert StateIndex(("FALSE", "TRUE")).find(np.True_) == 1
    assert StateIndex(("true", "TRUE")).find(True) is None
    assert StateIndex((1, 2)).find(True) is None
    assert StateIndex(("1.1", "1.2")).find("1.10") is None
    assert StateIndex(("01",)).find(1) is None


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"x": [1, 1, 7]}, "'x' has 7 in row 3, which is not one of its known states: 1, 2"),
        ({"x": [1, None, 7]}, "'x' has 7 in row 3"),
        ({"y": [1]}, "no column 'x'"),
    ],
)
def test_rows_that_do_not_fit(source, message):
    with pytest.raises(DataError, match=message):
        encode_rows(source, {"x": (1, 2)})
