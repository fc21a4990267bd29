"""The rules for types, states, missing values and identifiers."""

import contextlib

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pgmkit import DataError, DataWarning, OptionError, learn
from pgmkit.data import Dataset, as_dataset

LEVELS = ["low", "mid", "high"]


@pytest.fixture
def read_cells(write):
    def read(cells, **options):
        text = "x,other\n" + "".join(f"{cell},a\n" for cell in cells)
        return as_dataset(Dataset(write(text), **options)).states["x"]

    return read


def test_text_that_other_tools_take_for_missing_values(read_cells):
    labels = ["None", "N/A", "?", "low"]
    with pytest.warns(DataWarning, match=r"'\?' in 'x'") as caught:
        assert read_cells(labels) == Dataset({"x": labels}).states["x"] == tuple(sorted(labels))
    assert {warning.filename for warning in caught} == {__file__}
    assert len(read_cells(labels, missing=[])) == 4


@pytest.mark.parametrize("token", ["", "NA", '"NA"', "N/A", "?", "null", ".", "NaN"])
@pytest.mark.parametrize("cells", [["1", "2"], ["TRUE", "FALSE"]])
def test_tokens_are_missing_values_among_numbers_and_truth_values(token, cells, read_cells):
    with pytest.raises(DataError, match=r"missing values: 'x' \(1 missing value, first in row 3"):
        read_cells([*cells, token])


def test_only_a_bare_na_is_a_missing_value_among_text(read_cells):
    for bare in ("NA", " NA"):
        with (
            pytest.warns(DataWarning, match="NA for a missing value among the text of 'x'"),
            pytest.raises(DataError, match=r"row 2, written 'NA'.*missing=\[\]"),
        ):
            read_cells(["EU", bare])
    assert read_cells(["EU", '"NA"']) == read_cells(["EU", "NA"], missing=[]) == ("EU", "NA")


def test_missing_replaces_the_tokens(read_cells):
    with pytest.raises(DataError, match="first in row 2, written '-99'"):
        read_cells(["1", "-99"], missing=[-99])
    with pytest.raises(DataError, match="first in row 2, written -99"):
        as_dataset(Dataset({"x": [1, -99]}, missing=["-99"]))
    with pytest.raises(DataError, match=r"mostly numbers, but has '\?'"):
        read_cells(["1", "2", "?"], missing=["-"])
    assert Dataset({"x": [True, False]}, missing=[0]).states["x"] == (False, True)


def test_whole_numbers_that_a_missing_value_made_floats():
    frame = pd.DataFrame({"x": [2, None, 1]})
    assert repr(Dataset(frame).states["x"]) == "(1, 2)"
    assert Dataset(Dataset(frame)).codes("x").tolist() == [1, 255, 0]


def test_missing_values_take_the_last_code_of_either_width():
    for count, missing in ((255, 255), (256, 65_535)):
        data = Dataset({"x": [*range(count), None]}, types="categorical")
        assert data.codes("x").tolist() == [*range(count), missing]
    declared = Dataset({"x": ["low", None], "y": [0.5, None]}, states={"x": LEVELS})
    assert declared.codes("x").tolist() == [0, 255]
    assert "0.5 to 0.5; 1 missing value, first in row 2" in repr(declared)
    with pytest.raises(DataError, match="missing values: 'x'"):
        as_dataset(declared, columns=["x"])


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (["10", "9", "-1", "9.0"], (-1, 9, 10)),
        (["01", "1", "10"], ("01", "1", "10")),
        (["12345678901234567890", "1"], ("1", "12345678901234567890")),
        (["TRUE", "false"], (False, True)),
        (["T", "F"], ("F", "T")),
        (["1", "a", "b"], ("1", "a", "b")),
        (['"(0, 5]"', '"say ""a"""'], ("(0, 5]", 'say "a"')),
    ],
)
def test_types_of_cells(cells, states, read_cells):
    assert repr(read_cells(cells)) == repr(states)


def test_declared_categorical_cells(read_cells):
    assert repr(read_cells(["0.5", "2"], types="categorical")) == "(0.5, 2.0)"
    assert read_cells(["1.1", "1.10"], types="categorical") == ("1.1", "1.10")
    assert read_cells(["250.0", "250.00"], types="categorical") == ("250.0", "250.00")
    assert read_cells(["10e-3", "25E2"], types="categorical") == (0.01, 2500)
    with pytest.warns(DataWarning, match=r"text, since 'x' is mostly numbers.*'3\+' in row 3"):
        assert read_cells(["1", "2", "3+"], types="categorical") == ("1", "2", "3+")
    assert len(read_cells(["1", "2", "3+"], states={"x": ["1", "2", "3+"]})) == 3


def test_stray_text_among_numbers(read_cells):
    cells = ["1.5", "2.5", "<0.5", "2.5"]
    message = "'x' is mostly numbers, but has '<0.5' in row 3"
    with pytest.raises(DataError, match=message):
        read_cells(cells)
    with pytest.raises(DataError, match=message):
        Dataset({"x": cells})
    assert Dataset({"x": ["1", "2", "3+"]}).states["x"] == ("1", "2", "3+")


@pytest.mark.parametrize("other", ["a", True])
def test_mixed_types(other):
    with pytest.raises(DataError, match=f"mixes types: it has 1 in row 1 and {other!r} in row 2"):
        Dataset({"x": [1, other]})
    with pytest.warns(DataWarning, match="Made all values text"):
        assert Dataset({"x": [1, other]}, types="categorical").states["x"] == ("1", str(other))


def test_one_error_names_every_column_with_missing_values():
    with pytest.raises(
        DataError, match=r"'sex' \(1 missing value.*'dose' \(1 missing value"
    ) as caught:
        as_dataset({"sex": ["f", None], "dose": [0.5, np.nan], "fine": [1, 2]})
    assert "fine" not in str(caught.value)


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["high", "low"], LEVELS, ordered=True),
        pd.Categorical(["high", "low"], LEVELS),
        pl.Series(["high", "low"], dtype=pl.Enum(LEVELS)),
        pa.DictionaryArray.from_arrays([2, 0], LEVELS, ordered=True),
    ],
)
def test_a_declared_order_keeps_its_unseen_states(column):
    dataset = Dataset({"x": column, "y": ["high", "low"]}, states={"y": LEVELS})
    for name in "xy":
        assert dataset.states[name] == tuple(LEVELS)
        assert dataset.codes(name).tolist() == [2, 0]


def test_categories_of_mixed_types_and_many_unseen(decoded):
    source = {"x": pd.Categorical([2, 1], [1, 2, "3+"]), "y": pd.Categorical([0, 1], range(300))}
    assert decoded(Dataset(source)) == {"x": ["2", "1"], "y": [0, 1]}


def test_an_accidental_order_is_sorted():
    column = pl.Series(["b", "z", "a"], dtype=pl.Categorical)
    assert Dataset({"x": column.gather([0, 2])}).states["x"] == ("a", "b")


def test_a_value_outside_the_declared_states():
    with pytest.raises(DataError, match=r"'x' has 'hihg' in row 2 \(did you mean 'high'\?\)"):
        Dataset({"x": ["low", "hihg"]}, states={"x": LEVELS})


def test_identifiers_and_free_text_are_left_out():
    source = {
        "id": [f"P{row}" for row in range(200)],
        "remark": [f"seen {row} times" if row % 2 else None for row in range(200)],
        "constant": ["a"] * 200,
    }
    with pytest.warns(DataWarning, match="Left out 'id', 'remark'"):
        assert Dataset(source).names == ("constant",)
    del source["remark"]
    assert Dataset(source, types={"id": "categorical"}).names == ("id", "constant")
    assert Dataset({"id": source["id"][:10]}).names == ("id",)
    with pytest.raises(DataError, match=r"(?s)no columns.*Left out 'id'"):
        Dataset({"id": source["id"]})


@pytest.mark.parametrize(
    ("name", "column", "is_kept"),
    [
        ("Id", np.arange(1, 9), False),
        ("patient_id", np.arange(300)[::-1] * 7, False),
        ("rownames", [f"car {row}" for row in range(8)], False),
        ("entry", np.arange(1, 301), False),
        ("town", [f"t{row}" for row in range(30)], False),
        ("title", [f"t{min(row, 200)}" for row in range(300)], False),
        ("day", np.arange(1, 301), True),
        ("patient_id", np.arange(300) // 2, False),
        ("price", np.arange(300) * 7, True),
    ],
)
def test_which_columns_only_name_the_rows(name, column, is_kept, write):
    frame = pd.DataFrame({name: column, "other": "a"})
    for source in (frame, write(frame.to_csv(index=False))):
        with contextlib.nullcontext() if is_kept else pytest.warns(DataWarning, match="Left out"):
            assert (name in Dataset(source).names) == is_kept
        assert Dataset(source, columns=[name]).names == (name,)


def test_a_named_index_is_left_out(tmp_path):
    frame = pd.DataFrame({"a": ["x", "y"]}, index=pd.Index([0.5, 7], name="when"))
    frame.to_parquet(path := tmp_path / "t.parquet")
    with pytest.warns(DataWarning, match="Left out 'when'"):
        assert Dataset(path).names == ("a",)
    assert Dataset(path, types={"when": "continuous"}).names == ("a", "when")


def test_numbers_that_name_things_may_have_letters():
    families = [str(row // 3) for row in range(90)] + ["12A"]
    assert "12A" in Dataset({"family_no": families}).states["family_no"]
    with pytest.raises(DataError, match="'12A' in row 91"):
        Dataset({"height": families})
    assert np.isnan(Dataset({"height": [*families[:-1], "?"]}).values("height")[-1])


def test_an_empty_column_is_left_out(write):
    for source in ({"a": [1, 2], "b": [None, np.nan]}, write("a,b\n1,\n2,NA\n")):
        with pytest.warns(DataWarning, match="Left out 'b', as no row has a value"):
            assert Dataset(source).names == ("a",)
        with pytest.raises(DataError, match="'b' has no value"):
            Dataset(source, columns=["a", "b"])


@pytest.mark.parametrize(
    "last", ["Total,,7", "TOTAL,all,7", "Grand total:,,", "Overall total,,7", "Total (n = 2),,7"]
)
def test_a_row_of_totals_is_left_out(last, write):
    path = write(f"site,arm,n\n1,a,3\n1,b,4\n{last}\n")
    with pytest.warns(DataWarning, match="Left out the last row"):
        assert Dataset(path).states == {"site": (1,), "arm": ("a", "b"), "n": (3, 4)}
    assert len(Dataset(write("hip,arm\nPartial,a\nPartial,b\nTotal,b\n"))) == 3


@pytest.mark.parametrize(
    "twin", ["rôti  b", " rôti b", "rôti\u00a0b", "ro\u0302ti b", "\uff52ôti b"]
)
def test_spacing_and_unicode_forms_never_split_a_label(twin, read_cells):
    cells = ["rôti b", twin, "rôti b", "fish"]
    for column in (cells, pd.Categorical(cells)):
        assert sorted(Dataset({"x": column}).states["x"]) == ["fish", "rôti b"]
    assert read_cells(cells) == ("fish", "rôti b")
    assert Dataset({"x": [twin]}, states={"x": ["fish", "rôti b"]}).codes("x").tolist() == [1]


@pytest.mark.parametrize("twin", ["Meat", "meat."])
def test_a_rare_spelling_beside_a_common_one(twin):
    cells = ["meat"] * 20 + [twin, "fish"]
    with pytest.raises(DataError, match=f"'{twin}' in row 21, but 'meat' in 20 rows"):
        Dataset({"x": cells})
    confirmed = [Dataset({"x": cells}, types="categorical"), Dataset({"x": pd.Categorical(cells)})]
    assert [len(data.states["x"]) for data in confirmed] == [3, 3]
    with pytest.warns(DataWarning, match="different states"):
        assert len(Dataset({"x": ["meat", twin] * 5}).states["x"]) == 2


def test_curly_quotes_never_split_a_label():
    assert Dataset({"x": ["Lee's", "Lee\u2019s", "Lee's"]}).states["x"] == ("Lee's",)


def test_genotypes_differ_in_case():
    assert Dataset({"x": ["AA"] * 80 + ["Aa"] * 19 + ["aa"]}).states["x"] == ("AA", "Aa", "aa")


@pytest.mark.parametrize(
    "options",
    [
        {"types": {"smokr": "categorical"}},
        {"states": {"smokr": ["no"]}},
        {"columns": ["smokr"]},
        {"weights": "smokr"},
    ],
)
def test_misspelt_names(options):
    with pytest.raises(DataError, match=r"no column 'smokr' \(did you mean 'smoker'\?\)"):
        Dataset({"smoker": ["no"]}, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"types": "category"},
        {"types": {"x": "count"}, "states": {"x": ["a"]}},
        {"states": ["a"]},
        *({"states": {"x": given}} for given in ("ab", {"a"}, [], ["a", "a"], ["a", 1], [None])),
        {"missing": "NA"},
        {"columns": "x"},
        {"header": None},
        {"decimal": ";"},
        {"separator": "::"},
        {"encoding": "klingon"},
        {"skip_rows": -1},
        {"weights": 2},
        {"weights": [1], "sampling_weights": [1]},
    ],
)
def test_wrong_options(options, write):
    with pytest.raises(OptionError):
        Dataset(write("x\na\n"), **options)


def test_yes_is_not_taken_for_a_missing_truth_value():
    net = learn({"smokes": [True, False] * 5, "ill": ["a", "b"] * 5})
    with pytest.raises(DataError, match="'smokes' has 'Yes'"):
        net.predict({"smokes": ["Yes"]}, "ill", unseen="missing")


@pytest.mark.parametrize("place", range(4))
def test_the_label_of_the_totals_may_stand_in_any_column(place, write):
    frame = pd.DataFrame({"v": [1, 2, 4, 7], "w": [2, 2, 1, 5], "x": [0, 1, 1, 2]})
    frame.insert(place, "u", ["a", "b", "a", "Total"])
    for source in (frame, write(frame.to_csv(index=False))):
        with pytest.warns(DataWarning, match="Left out the last row"):
            assert Dataset(source).states["u"] == ("a", "b")


@pytest.mark.parametrize("name", ["id", "patient_id", "PID"])
def test_an_identifier_of_repeated_visits_is_no_measurement(name, tmp_path):
    frame = pd.DataFrame({name: np.arange(300) // 3, "score": np.arange(300) % 5})
    frame.to_csv(tmp_path / "visits.csv", index=False)
    for source in (frame, tmp_path / "visits.csv"):
        with pytest.warns(DataWarning, match="seems to identify groups.*groups="):
            assert Dataset(source).names == ("score",)
        assert len(Dataset(source, groups=name).group_labels) == 100
        assert name in Dataset(source, types={name: "continuous"}).names
    assert name in Dataset(frame.assign(**{name: np.arange(300) % 4})).names


@pytest.mark.parametrize(("name", "step"), [("pipe_ID", 0.25), ("PID", 0.1), ("ID50", 1)])
def test_a_measurement_that_is_named_like_an_identifier_is_kept(name, step, tmp_path):
    frame = pd.DataFrame({name: np.arange(300) // 3 * step, "score": np.arange(300) % 5})
    frame.to_csv(tmp_path / "points.csv", index=False)
    frame.to_csv(tmp_path / "commas.csv", index=False, sep=";", decimal=",")
    for source in (frame, tmp_path / "points.csv", tmp_path / "commas.csv"):
        assert Dataset(source).types[name] == "continuous"
