"""Regression nodes, groups and cut points in our own format."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import special, stats

import pgmkit as pk
from formats.mutations import assert_refused_or_usable, mutations
from models.bayesian.mixed_models import KINDS, fitted, mixed_frame

VERSION_1 = Path(__file__).with_name("version-1-mixed.json")


@pytest.mark.parametrize("kind", KINDS)
def test_round_trips_keep_every_bit(kind, tmp_path):
    net, rows = fitted(kind), mixed_frame(20)
    net.save(tmp_path / "model.json")
    loaded = pk.load(tmp_path / "model.json")
    assert loaded.log_likelihood(rows).tolist() == net.log_likelihood(rows).tolist()
    assert loaded.sample(20).to_pandas().equals(net.sample(20).to_pandas())
    for name in net.dag.nodes:
        if net.node(name).kind != "table":
            assert loaded.coefficients(name) == net.coefficients(name)


def test_a_version_1_file_of_every_kind_still_opens(tmp_path):
    net = pk.load(VERSION_1)
    row = {"dose": 7, "age": 3.5, "mass": 2.5, "ill": True, "diet": "c", "visits": 2, "farm": "v"}
    expected = [
        np.log(0.75),
        stats.norm.logpdf(3.5, 1 + 2 + 0.5, 1.5),
        stats.norm.logpdf(2.5, 2 - 0.5 * 3.5, 3),
        special.log_expit(-1 + 0.25 * 3.5),
        special.log_softmax([0, 0.5 + 1, -0.5 + 2])[2],
        stats.poisson.logpmf(2, np.exp(0.1 + 0.2 + 0.3)),
    ]
    assert net.log_likelihood({name: [value] for name, value in row.items()}) == pytest.approx(
        sum(expected)
    )
    net.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    assert again == json.loads(VERSION_1.read_text()) | {"version": 2}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1.0, 2.0]", "[1.0]", "must hold 2 numbers, not 1"),
        ("[1.0, 2.0]", "[1.0, NaN]", "finite"),
        ('"residual_sd": 1.5', '"residual_sd": 0', "above zero"),
        ('"residual_sd": 1.5', '"residual_sd": null', "must be a number for a normal"),
        ("[0.04, 0.01, 0.01, 0.09]", "[0.04, 0.02, 0.01, 0.09]", "symmetric"),
        ("[0.04, 0.01, 0.01, 0.09]", "[-0.04, 0.01, 0.01, 0.09]", "negative variance"),
        ('"group_sd": 0.75', '"group_sd": null', "null exactly if"),
        ('["u", "v"]', '["u"]', "must hold 1 numbers"),
        ('["u", "v"]', '["u", "u"]', "labels that differ"),
        ('"softmax"', '"logistic"', "'softmax' for more"),
        ('"components": [null, ', '"components": [', "one for each configuration"),
        ('{"dose": [5.0]}', '{"dose": [6.0]}', "agree with the node's states"),
        ('{"dose": [5.0]}', '{"age": [5.0]}', "not a node that can have them"),
        ('"parents": []', '"parents": ["age"]', "of a table must be categorical"),
    ],
)
def test_damage_is_named(tmp_path, old, new, message):
    assert old in VERSION_1.read_text()
    (tmp_path / "bad.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(pk.FormatError, match=message):
        pk.load(tmp_path / "bad.json")


@given(mutations(VERSION_1.read_text()))
@settings(max_examples=200)
def test_a_mutated_file_is_refused_or_works(scratch, text):
    (scratch / "mutant.json").write_text(text)
    assert_refused_or_usable(scratch / "mutant.json")
