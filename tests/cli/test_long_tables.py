"""`predict` works through a long table a part at a time."""

import importlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import pgmkit as pk
from pgmkit.cli import main


@pytest.fixture
def predict(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.import_module("pgmkit.cli.predict"), "_CELLS_AT_ONCE", 800)
    model, rows, output = (str(tmp_path / name) for name in ("m.json", "in.parquet", "out.parquet"))
    pk.examples.asia().save(model)

    def run(table):
        pq.write_table(table, rows, row_group_size=300)
        return CliRunner().invoke(main, ["predict", model, rows, "bronc", "-o", output])

    return run


def test_parts_give_the_predictions_of_the_whole(predict, tmp_path):
    network = pk.examples.asia()
    rows = network.sample(1000)
    assert predict(rows.to_arrow()).exit_code == 0
    found = pq.read_table(tmp_path / "out.parquet")["bronc"].to_pylist()
    assert found == list(network.predict(rows, "bronc"))


def test_a_late_mistake_is_located_and_leaves_no_file(predict, tmp_path):
    result = predict(pa.table({"smoke": ["yes"] * 849 + ["often"]}))
    assert "after row 800: Column 'smoke' has 'often' in row 50" in result.output
    assert not (tmp_path / "out.parquet").exists()
