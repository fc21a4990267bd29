"""Files that are read in batches give what they would give at once."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pgmkit as pk
from pgmkit.data import parquet
from pgmkit.data.subsets import missing_masks


@pytest.mark.parametrize("group_rows", [37, 1000])
def test_parquet_columns_are_joined_from_their_batches(tmp_path, monkeypatch, group_rows):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 50)
    random = np.random.default_rng(0)
    drifting = np.arange(600)[::-1] // 170 + random.integers(2, size=600)
    missing = (random.random(600) < 0.2) & (np.arange(600) > 200)
    labels = ["e", "a", "d", "b", "c"]
    table = pa.table(
        {
            "text": pa.array(np.array(labels)[drifting], mask=missing),
            "ordered": pa.DictionaryArray.from_arrays(drifting, labels, mask=missing, ordered=True),
            "small": pa.array(drifting, mask=missing),
            "grows": np.where(np.arange(600) < 300, drifting, 1000),
            "many": np.char.add("v", (np.arange(600) // 2).astype(str)),
            "flag": pa.array(drifting > 2, mask=missing),
            "real": random.normal(size=600),
        }
    )
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=group_rows)
    read, expected = pk.Dataset(tmp_path / "rows.parquet"), pk.Dataset(table)
    assert repr(read) == repr(expected)
    assert read.to_arrow().equals(expected.to_arrow())


def test_masks_of_missing_values_are_made_on_request():
    data = pk.Dataset({"a": ["x", None, "y"], "b": [0.5, 1.5, None], "c": ["p", "q", "p"]})
    masks = missing_masks(data, data.names)
    assert {name: mask.tolist() for name, mask in masks.items()} == {
        "a": [False, True, False],
        "b": [False, False, True],
    }
    assert masks.in_any(data.names).tolist() == [False, True, True]
    assert masks.cells_in(["a", "c"]) == 1
