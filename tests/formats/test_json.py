"""Our own format: round trips, files from earlier versions, and damage."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.mutations import assert_refused_or_usable, mutations
from models.bayesian.random_models import assert_same, networks
from pgmkit import priors
from pgmkit.base.errors import FormatError
from pgmkit.graph import DAG
from pgmkit.models.bayesian import BayesianNetwork, fit
from pgmkit.models.loading import load

VERSION_1 = Path(__file__).with_name("version-1.json")

odd_text = st.text(st.sampled_from(list('ö0 ,"\\\n\0(]😀\udc80')), max_size=4) | st.just("Infinity")
state_lists = st.one_of(
    st.lists(kind, min_size=1, max_size=3, unique=True)
    for kind in (odd_text, st.integers(), st.booleans(), st.sampled_from([0.1, 2.0, -math.inf]))
)


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@given(networks, st.sampled_from([None, priors.BDeu(3), priors.Dirichlet(0.1)]))
@settings(max_examples=20)
def test_round_trips_keep_every_bit(scratch, truth, prior):
    cpdag = truth.dag.cpdag(fixed=truth.dag.arcs[:1])
    for net in (truth, fit(truth.dag, truth.sample(30), prior=prior, cpdag=cpdag)):
        net.save(scratch / "model.json")
        assert_same(load(scratch / "model.json"), net)


@given(st.dictionaries(odd_text, state_lists, min_size=1, max_size=3))
def test_odd_names_and_state_types_survive(scratch, states):
    tables = {name: np.full(len(listed), 1 / len(listed)) for name, listed in states.items()}
    net = BayesianNetwork.from_tables(states, {}, tables)
    net.save(scratch / "model.json")
    assert_same(load(scratch / "model.json"), net)
    json.loads((scratch / "model.json").read_bytes(), parse_constant=refuse)


def test_a_copy_of_integer_states_is_still_one_after_loading(tmp_path):
    rows = {"A": [1, 2, 2], "B": [1, 2, 2]}
    fit(DAG(rows, [("A", "B")]), rows, prior=None).save(tmp_path / "copy.json")
    drawn = load(tmp_path / "copy.json").sample(200).to_pandas()
    assert drawn["A"].equals(drawn["B"])
    assert sorted(map(repr, set(drawn["A"].tolist()))) == ["1", "2"]


def test_a_version_1_file_still_opens():
    net = load(VERSION_1)
    assert repr(net.states) == repr(
        {"größe": ("(0, 5]", 'a "b"'), "0": (1, 2), "ok": (False, True)}
    )
    assert (net.cpdag.arcs, net.cpdag.edges) == ((("0", "ok"),), (("0", "größe"),))
    assert net.table("0").tolist() == [[0.75, 0.25], [0.375, 0.625]]
    assert net.node("0").counts.tolist() == [[2.5, 0.5], [1, 2]]
    assert (net.node("0").prior, net.node("ok").counts) == (priors.BDeu(2), None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "version is 3, not 2: upgrade"),
        ('"version": 1', '"version": true', "must be a whole number"),
        ('"version": 1', '"version": 1, "version": 1', "'version' twice"),
        ('"version": 1', '"version": ' + "9" * 5000, "too many digits"),
        ('"version": 1', '"version": ' + "[" * 200_000, "nested far too deeply"),
        ('"version": 1', '"version": 1, "extra": 0', '"extra" is not a field'),
        ('"format": "pgmkit"', '"format": "other"', "not a pgmkit model"),
        ('"bayesian_network"', '"influence_diagram"', "'influence_diagram', but"),
        ('"name": "ok"', '"name": "0"', "'0' appears twice"),
        ('"parents": ["0"]', '"parents": ["okay"]', "node 'ok': .* 'okay', which is not a node"),
        ('"parents": ["größe"]', '"parents": ["ok"]', "cycle: 0 -> ok -> 0"),
        ('"parents": ["0"]', '"parents": ["größe", "0"]', "sorted by name"),
        ('"parents": ["0"]', '"parents": []', "must hold 2 numbers, not 4"),
        ('[["0", "größe"]]', '[["ok", "größe"]]', "no arc joins"),
        ("[1, 2]", "[1, 1]", "must all differ"),
        ("0.75, 0.25", "0.751, 0.25", "does not sum to 1"),
        ("0.75, 0.25", "0.25, 0.25", "sum to 0.5"),
        ("0.75, 0.25", "NaN, 0.25", "finite"),
        ("0.75, 0.25", '"0.75", 0.25', "must not hold text"),
        ("2.5, 0.5", "3.5, 0.5", 'does not follow from "counts"'),
        ("2.5, 0.5", "1e308, 1e308", 'does not follow from "counts"'),
        ("2.5, 0.5", "1" + "0" * 400 + ", 0.5", "too large"),
        ('"ess": 2.0', '"ess": -2.0', "ess must be"),
        ('"counts": null', '"count": null', "node 'ok': \"counts\" is missing"),
    ],
    ids=lambda value: value[:25],
)
def test_damage_is_named(tmp_path, old, new, message):
    text = VERSION_1.read_text("utf-8")
    assert old in text
    (tmp_path / "bad.json").write_text(text.replace(old, new), "utf-8")
    with pytest.raises(FormatError, match=rf"bad\.json: .*{message}"):
        load(tmp_path / "bad.json")


def test_every_truncation_is_refused(tmp_path):
    whole = VERSION_1.read_bytes().rstrip()
    for length in range(len(whole)):
        (tmp_path / f"{length}.json").write_bytes(whole[:length])
        with pytest.raises(FormatError, match=r"cut short|empty|not UTF-8"):
            load(tmp_path / f"{length}.json")


@given(mutations(VERSION_1.read_text("utf-8")))
@settings(max_examples=300)
def test_a_mutated_file_is_refused_or_works(scratch, text):
    (scratch / "mutant.json").write_text(text, "utf-8")
    assert_refused_or_usable(scratch / "mutant.json")
