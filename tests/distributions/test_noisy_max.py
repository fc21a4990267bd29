"""Noisy-MAX nodes against the definition, and against their own tables."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from pgmkit.models.bayesian import directed

LEVELS = ["none", "mild", "severe"]


def noisy_or(parents, seed=0):
    random = np.random.default_rng(seed)
    priors, links = random.uniform(0.02, 0.3, (2, parents))
    names = [f"c{index:02}" for index in range(parents)]
    tables = {name: [1 - p, p] for name, p in zip(names, priors, strict=True)}
    tables["y"] = pk.NoisyMax(dict(zip(names, links, strict=True)), leak=0.01)
    states = {name: ["no", "yes"] for name in tables}
    return pk.BayesianNetwork.from_tables(states, {}, tables), priors, links


def noisy_max(seed, parents=6):
    random = np.random.default_rng(seed)
    net = pk.examples.random_network(parents, seed, states=(2, 3))
    links = {
        name: {state: random.dirichlet([1, 1, 1]).tolist() for state in states[1:]}
        for name, states in net.states.items()
    }
    leak = random.dirichlet([8, 1, 1]).tolist()
    tables = {name: net.table(name) for name in net.states}
    tables |= {"y": pk.NoisyMax(links, leak), "z": random.dirichlet([1, 1], 3)}
    given = {name: net.dag.parents(name) for name in net.states} | {"z": ["y"]}
    states = net.states | {"y": LEVELS, "z": ["a", "b"]}
    return pk.BayesianNetwork.from_tables(states, given, tables), links, leak


def test_the_table_is_that_of_the_highest_of_independent_causes():
    net, links, leak = noisy_max(0, parents=3)
    parents = net.dag.parents("y")
    for codes in np.ndindex(net.table("y").shape[:-1]):
        states = [net.states[name][code] for name, code in zip(parents, codes, strict=True)]
        causes = [leak, *(links[n].get(s, [1, 0, 0]) for n, s in zip(parents, states, strict=True))]
        expected = np.zeros(3)
        for levels in itertools.product(range(3), repeat=len(causes)):
            expected[max(levels)] += np.prod([c[at] for c, at in zip(causes, levels, strict=True)])
        assert net.table("y")[codes] == pytest.approx(expected)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_the_chain_answers_as_the_table_does(seed):
    net = noisy_max(seed)[0]
    plain = net.with_table("y", net.table("y"))
    row = plain.sample(1, seed=seed).to_pandas().iloc[0]
    seen = dict(row[np.random.default_rng(seed).random(len(row)) < 0.3])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(directed, "_CELLS_BY_DEFAULT", 0)
        for name in net.states:
            found = net.query(name, seen)
            assert found.values == pytest.approx(plain.query(name, seen).values)
        assert net._factors is None
        assert net.log_evidence(net.most_probable(seen)) == pytest.approx(
            plain.log_evidence(plain.most_probable(seen))
        )


def test_thirty_parents_are_queried_exactly():
    net, priors, links = noisy_or(30)
    off = 0.99 * np.prod(1 - priors * links)
    off_with_first = off * (1 - links[0]) / (1 - priors[0] * links[0])
    answer = net.query("c00", given={"y": "yes"}, memory_limit=1e7)
    assert answer.exact
    assert answer["yes"] == pytest.approx(priors[0] * (1 - off_with_first) / (1 - off))
    assert net.query("y")["no"] == pytest.approx(off)
    assert net.query("y", do={"c00": "yes"})["no"] == pytest.approx(off_with_first)
    assert net.marginals({"y": ["yes"]})["c00"][0, 1] == pytest.approx(answer["yes"])
    assert net.information("y")["c00"] > 0
    for seen, name, expected in [({}, "y", 1 - off), ({"y": "yes"}, "c00", answer["yes"])]:
        rows = net.sample(20_000, seen).to_pandas()
        assert (rows[name] == "yes").mean() == pytest.approx(expected, abs=0.015)
    assert net.log_likelihood(rows[:1])[0] == pytest.approx(net.log_evidence(dict(rows.iloc[0])))
    for write_out in lambda: net.table("y"), net.node("y").to_pandas:
        with pytest.raises(pk.TooLarge):
            write_out()


@pytest.mark.parametrize("seed", range(4))
def test_sensitivity_is_to_the_links_and_the_leak(seed):
    net, links, leak = noisy_max(seed, parents=3)
    first, second, _ = links
    order = [LEVELS[place] for place in np.random.default_rng(seed).permutation(3)]
    seen = {second: net.states[second][seed // 2]} | ({"y": "mild"} if seed % 2 else {"z": "a"})

    def edited(links, leak):
        return net.with_table("y", pk.NoisyMax(links, leak, order=order))

    found = edited(links, leak).sensitivity(first, net.states[first][0], seen)
    entries = [entry for entry in found if entry.node == "y"]
    assert len(entries) == 3 * (1 + sum(map(len, links.values())))
    for entry in entries:
        name, _, state = entry.parents["cause alone"].partition(" = ")
        row, place = np.array(links[name][state] if state else leak), LEVELS.index(entry.state)
        assert entry.value == pytest.approx(row[place])
        row *= (1 - (raised := min(entry.value + 0.05, 1))) / (1 - entry.value)
        row[place] = raised
        moved = links | {name: links[name] | {state: row}} if state else links
        answer = edited(moved, leak if state else row).query(first, seen)
        assert entry.raised == pytest.approx(answer.values[0])


def test_thirty_parents_are_probed_and_updated(tmp_path):
    net, priors, links = noisy_or(30)
    off = net.query("y")["no"]
    found = {(e.node, e.state, *e.parents.values()): e for e in net.sensitivity("y", "yes")}
    assert found["y", "yes", "(leak)"].derivative == pytest.approx(off / 0.99)
    without = off / (1 - priors[7] * links[7])
    assert found["y", "yes", "c07 = yes"].derivative == pytest.approx(without * priors[7])
    assert found["c07", "yes"].derivative == pytest.approx(without * links[7])
    assert net.most_probable({"y": "yes"}, method="likelihood_weighting")["y"] == "yes"

    rows = net.sample(100).to_pandas()
    net.update(rows, ess=50).save(tmp_path / "net.json")
    expected = (50 * priors[0] + 2 * (rows["c00"] == "yes").sum()) / 250
    assert pk.load(tmp_path / "net.json").update(rows).table("c00")[1] == pytest.approx(expected)


def test_a_leak_alone_is_saved_and_probed(tmp_path):
    noisy_or(0)[0].save(tmp_path / "net.json")
    found = pk.load(tmp_path / "net.json").sensitivity("y", "yes")
    assert [entry.derivative for entry in found] == pytest.approx([-1, 1])


def test_a_posterior_leaves_it_out():
    net = noisy_or(3)[0]
    fitted = pk.fit(net.dag, net.sample(200), fixed={"y": pk.NoisyMax([0.5] * 3, 0.1)})
    posterior = fitted.parameter_posterior(draws=10)
    assert "1 stated node" in repr(posterior)
    assert posterior.query("c00")["yes"].upper < 0.5
    for ask in posterior.query, posterior.table:
        with pytest.raises(pk.OptionError, match="noisy-OR of 'y' was stated"):
            ask("y")


def test_a_tiny_leak_is_not_lost():
    net = pk.examples.asia().with_table("xray", pk.NoisyMax({"either": 0.9}, leak=1e-30))
    assert net.query("xray", given={"either": "no"})["yes"] == pytest.approx(1e-30, abs=0)


def test_it_is_saved_whole_and_written_out_for_other_tools(tmp_path):
    net = noisy_max(1, parents=2)[0]
    net.save(tmp_path / "net.json")
    net.save(tmp_path / "net.bif")
    stored = pk.load(Path(__file__).parents[1] / "formats" / "version-2-noisy-max.json")
    for found in pk.load(tmp_path / "net.json"), pickle.loads(pickle.dumps(net)), stored:
        assert repr(found.node("y")) == repr(net.node("y"))
        assert np.array_equal(found.table("y"), net.table("y"))
    assert pk.load(tmp_path / "net.bif").table("y") == pytest.approx(net.table("y"))
    assert "(leak)" in net.node("y").draw().svg


def test_labels_from_data_need_their_order():
    rows = {"x": [0, 1] * 30, "y": ["none", "mild", "severe"] * 20}
    dag, links = pk.DAG(["x", "y"], [("x", "y")]), {"x": {1: {"mild": 0.3, "severe": 0.7}}}
    with pytest.raises(pk.OptionError, match="which is lowest"):
        pk.fit(dag, rows).with_table("y", pk.NoisyMax(links))
    net = pk.fit(dag, rows, fixed={"y": pk.NoisyMax(links, order=LEVELS)})
    assert net.query("y", given={"x": 0})["none"] == 1
    assert net.update(rows).query("y", given={"x": 1})["severe"] == 0.7


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pk.NoisyMax({"either": 1.2}), "from 0 to 1"),
        (pk.NoisyMax({"either": 0.5}, leak=np.nan), "leak"),
        (pk.NoisyMax({"either": [0.2, 0.8]}), "one must have none"),
        (pk.NoisyMax({"either": {"perhaps": 0.8}}), "'perhaps'"),
        (pk.NoisyMax([0.5, 0.5]), "one link for each"),
        (pk.NoisyMax({"either": "high"}), "a probability"),
        (pk.NoisyMax({"either": 0.5}, order=["no"]), "order must list"),
    ],
)
def test_bad_links_name_their_cause(table, message):
    with pytest.raises(pk.OptionError, match=message):
        pk.examples.asia().with_table("xray", table)


def test_the_likeliest_of_thirty_causes_are_searched_for():
    net, priors, links = noisy_or(30)
    with pytest.warns(pk.InferenceWarning, match="best that a search found"):
        best = net.most_probable({"y": "yes"}, memory_limit=1e8)

    def weight(causes):
        chosen = list(causes)
        return np.prod((priors / (1 - priors))[chosen]) * (1 - 0.99 * np.prod(1 - links[chosen]))

    few = (causes for count in range(3) for causes in itertools.combinations(range(30), count))
    assert tuple(i for i in range(30) if best[f"c{i:02}"] == "yes") == max(few, key=weight)
