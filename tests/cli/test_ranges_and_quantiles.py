"""Quantiles, ranges and imputation from the command line."""

import io
import json

import pandas as pd
import pytest

import pgmkit as pk


@pytest.fixture
def net(run, tmp_path):
    net = pk.examples.random_gaussian_network(3, mean_parents=1.5)
    net.save("net.json")
    (tmp_path / "rows.csv").write_text("x0,x1\n1.5,\n,-2\n")
    return net


def test_query(run, net):
    line = "query net.json x0 --between x1 -1 - --quantiles 0.1,0.9 --probability - -0.5"
    answer, found = (
        net.query("x0", {"x1": pk.Between(-1)}),
        json.loads(run(f"{line} --json").stdout),
    )
    assert found["quantiles"] == answer.quantile([0.1, 0.9]).tolist()
    assert found["probability"] == answer.probability(high=-0.5)
    assert f"P(x0 <= -0.5) = {found['probability']:.6g}" in run(line).stdout
    assert "repeats" in run("query net.json x0 --given x1=1 --between x1 0 2", 1).stderr


def test_predict(run, net):
    table = pd.read_csv(io.StringIO(run("predict net.json rows.csv x2 --quantiles 0.25").stdout))
    assert table["quantile(x2, 0.25)"].tolist() == pytest.approx(
        net.quantiles("rows.csv", "x2", 0.25)
    )


def test_impute(run, net):
    table = pd.read_csv(io.StringIO(run("impute net.json rows.csv").stdout))
    pd.testing.assert_frame_equal(table, net.impute("rows.csv").to_pandas())
    drawn = pd.read_csv(io.StringIO(run("impute net.json rows.csv --imputations 3").stdout))
    assert drawn["imputation"].tolist() == [1, 1, 2, 2, 3, 3]
    assert drawn["x0"].nunique() == 4
