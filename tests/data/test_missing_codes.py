"""Codes for missing values: by column, in models, and those that nobody declared."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pgmkit as pk
from pgmkit.sklearn import NaiveBayes


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "Float32", "float32[pyarrow]", "O", "str"])
@pytest.mark.parametrize("code", [-99, -99.9, np.float32(-99.9), np.inf])
def test_codes_by_column_in_any_width(dtype, code):
    column = pd.Series([0.5, float(str(code)), 2.5]).astype(dtype)
    frame = pd.DataFrame({"income": column, "change": [-99, 1, 2]})
    data = pk.Dataset(frame, types="continuous", missing={"income": [code], "change": []})
    np.testing.assert_array_equal(data.values("income"), [0.5, np.nan, 2.5])
    assert data.values("change").tolist() == [-99, 1, 2]


@pytest.mark.parametrize("kind", [pa.int8(), pa.int16(), pa.int64()])
def test_codes_among_whole_numbers(kind):
    table = pa.table({"x": pa.array([1, -99, None, 2, 3], kind)})
    assert pk.Dataset(table, missing={"x": -99}).states["x"] == (1, 2, 3)


def test_codes_by_column_add_to_the_usual_tokens(write):
    path = write("x,land\n1.5,NA\n*,DE\nNA,FR\n")
    data = pk.Dataset(path, missing={"x": ["*"], "land": []})
    assert np.isnan(data.values("x")).tolist() == [False, True, True]
    assert data.states["land"] == ("DE", "FR", "NA")
    with pytest.raises(pk.DataError, match=r"no column 'y', named in missing="):
        pk.Dataset(path, missing={"y": [0]})
    with pytest.raises(pk.DataError, match=r"'\*' in row 2. If that marks a missing.*missing="):
        pk.Dataset(write("x\n1.5\n*\n2.5\n"))


@pytest.mark.parametrize("missing", [[-99, 7], {"income": [-99], "grade": [7]}])
def test_a_model_remembers_the_codes(missing, tmp_path):
    random = np.random.default_rng(0)
    grade = random.integers(1, 7, 300)
    frame = pd.DataFrame(
        {
            "income": grade + random.normal(size=300),
            "grade": grade,
            "y": grade + random.normal(size=300) > 3,
        }
    )
    blank = frame.head(3).assign(income=np.nan, grade=np.nan)
    frame.loc[:2, ["income", "grade"]] = [-99, 7]
    data = pk.Dataset(frame, missing=missing)
    pk.learn(data).save(tmp_path / "model.json")
    net = pk.load(tmp_path / "model.json")
    expected = net.marginals(blank[["income", "grade"]], targets="y")["y"]
    found = net.marginals(frame.head(3)[["income", "grade"]], targets="y")["y"]
    assert found == pytest.approx(expected)
    assert net.query("y", {"income": -99, "grade": 7}).values == pytest.approx(
        expected[0], abs=0.02
    )
    model = NaiveBayes().fit(pk.Dataset(data, columns=["income", "grade"]), frame["y"])
    row = {"income": -99.0, "grade": 7}
    assert model.predict_proba(row) == pytest.approx(model.predict_proba(blank)[:1])


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        (np.linspace(-3, 3, 50), -999),
        (np.linspace(0, 1e5, 50), -99),
        (np.linspace(10, 40, 50), 999.9),
        ([1, 2, 3, 4, 5], 99),
    ],
)
def test_a_suspect_code_is_named(rest, code):
    source = {"x": [*rest, code, code]}
    with pytest.warns(pk.DataWarning, match=f"codes for missing values: {code} in 'x'"):
        pk.Dataset(source)
    pk.Dataset(source, missing=[])


def test_a_measurement_may_end_in_nines():
    assert len(pk.Dataset({"age": range(18, 100), "change": range(-99, -17)}).names) == 2
