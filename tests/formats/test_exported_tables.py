"""A Dataset's missing values become each library's nulls."""

import pgmkit as pk

COLUMNS = {"a": ["x", None, "y"], "b": [True, False, None], "c": [1.5, None, 2], "d": [1, None, 3]}


def test_missing_values_become_nulls():
    data = pk.Dataset(COLUMNS, types={"d": "count"})
    assert data.to_arrow().to_pydict() == COLUMNS
    assert data.to_polars().to_dict(as_series=False) == COLUMNS
    frame = data.to_pandas().astype(object)
    assert frame.where(frame.notna(), None).to_dict("list") == COLUMNS
