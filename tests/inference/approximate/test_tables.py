"""The five approximate methods on tables, against sums over every assignment."""

import contextlib
import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from inference.approximate.references import (
    METHODS,
    SAMPLERS,
    all_pairs,
    assert_near,
    coverage,
    posterior,
    weights_of,
)
from pgmkit.base.context import Context
from pgmkit.inference.approximate import FACTOR_ENGINES, tables
from pgmkit.inference.approximate.tables import FallbackEngine
from pgmkit.inference.engine import Evidence
from pgmkit.inference.factors import Factors

ASIA = pk.examples.asia()
SYMPTOMS = {"xray": "yes", "dysp": "yes"}


@pytest.fixture
def crude(monkeypatch):
    """Leaves only the smallest proposal, so that small networks are as hard as large ones."""
    monkeypatch.setattr(tables, "_GUIDE_BYTES", (0, 0))


def with_zeros(seed):
    net = pk.examples.random_network(6, seed, states=(1, 3), mean_parents=2)
    cut = {name: np.where(net.table(name) < 0.2, 0, net.table(name)) for name in net.states}
    rows = {name: table / table.sum(axis=-1, keepdims=True) for name, table in cut.items()}
    return pk.BayesianNetwork.from_tables(net.states, {n: net.dag.parents(n) for n in cut}, rows)


@pytest.mark.filterwarnings("ignore:'mean_field' did not converge")
@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_any_question_on_tables_with_zeros(seed):
    net, random = with_zeros(seed), np.random.default_rng(seed)
    first, second, soft, forced, other, _ = map(str, random.permutation(list(net.states)))
    pick = {name: str(random.choice(states)) for name, states in net.states.items()}
    known = {first: pick[first], second: pick[second]}
    known[soft] = {state: random.random() for state in net.states[soft]}
    targets, do = [other, str(random.choice([first, soft, forced, _]))], {forced: pick[forced]}
    is_possible = weights_of(net, [], known, do) > 0
    for method in METHODS:
        with contextlib.nullcontext() if is_possible else pytest.raises(pk.ImpossibleEvidence):
            answer = net.query(targets, known, do, method=method, samples=2000)
            assert (answer.method, answer.exact) == (method, False)
            assert answer.values.sum() == pytest.approx(1)
            if method in SAMPLERS:
                assert_near(answer, posterior(net, targets, known, do), errors=5.5)


@pytest.mark.parametrize(
    ("method", "is_dense"),
    [
        ("likelihood_weighting", False),
        ("likelihood_weighting", True),
        ("gibbs", False),
        ("metropolis", True),
    ],
)
def test_intervals_cover_and_narrow(method, is_dense, crude):
    net, known, target = ASIA, SYMPTOMS, "lung"
    if is_dense:
        (net, known), target = all_pairs(9, [[0.55, 0.45], [0.45, 0.56]]), "r3"
    ask = {"given": known, "method": method, "threads": 1}
    answers = [net.query(target, samples=320, seed=seed, **ask) for seed in range(150)]
    assert 0.9 <= coverage(answers, net.query(target, known).values) <= 0.99
    wide = np.mean([answer.standard_error[0] for answer in answers])
    narrow = [net.query(target, samples=5120, seed=s, **ask).standard_error[0] for s in range(4)]
    assert wide / np.mean(narrow) == pytest.approx(4, rel=0.25)


@pytest.mark.parametrize("method", SAMPLERS)
def test_chains_cross_between_copies(method, crude):
    net, known = all_pairs(12, np.eye(2), prior=(0.45, 0.55))
    odds = (0.55 / 0.45) ** 12
    assert_near(net.query("r0", known, method=method), np.array([1, odds]) / (1 + odds))


@pytest.mark.parametrize("method", SAMPLERS)
def test_a_mode_that_the_proposal_misses_is_found(method, crude):
    net, known = all_pairs(24, [[0.9, 1e-3], [1e-3, 0.9]], prior=(0.49, 0.51))
    odds = (0.51 / 0.49) ** 24
    answer = net.query("r0", known, method=method, samples=4000)
    assert_near(answer, np.array([1, odds]) / (1 + odds), errors=4)


@pytest.mark.parametrize("method", ["gibbs", "metropolis"])
def test_chains_that_do_not_mix_say_so(method, crude):
    net = pk.examples.random_network(300, 1, mean_parents=2.5, concentration=0.1)
    row = net.sample(1).to_pandas().iloc[0]
    known = {name: row[name] for name in net.states if not net.dag.children(name)}
    with pytest.warns(pk.InferenceWarning, match="did not converge"):
        net.marginals({name: [state] for name, state in known.items()}, method=method, samples=640)


def test_the_default_refuses_an_answer_that_did_not_converge(monkeypatch):
    net, known = all_pairs(40, [[0.6, 0.4], [0.4, 0.6]])
    query = FallbackEngine.query
    monkeypatch.setattr(FallbackEngine, "query", lambda *a: replace(query(*a), converged=False))
    with pytest.warns(match="approximation"), pytest.raises(pk.TooLarge, match="did not converge"):
        net.query("r0", known)


@pytest.mark.parametrize("method", METHODS)
def test_evidence_that_only_a_whole_loop_rules_out(method):
    net, known = all_pairs(3, 1 - np.eye(2))
    with pytest.raises(pk.ImpossibleEvidence):
        net.query("r0", known, method=method)
    with pytest.raises(pk.ImpossibleEvidence, match="row 2"):
        ASIA.marginals({"lung": ["yes", "yes"], "either": ["yes", "no"]}, method=method)


@pytest.mark.parametrize("method", METHODS)
def test_many_tiny_likelihoods(method):
    names = [f"c{index}" for index in range(120)]
    table = np.array([[1e-30, 1], [2e-30, 1]])
    listed = {"class": [0.3, 0.7]} | {n: table[:: (-1) ** k] for k, n in enumerate(names)}
    states, parents = dict.fromkeys(listed, (0, 1)), dict.fromkeys(names, ("class",))
    net = pk.BayesianNetwork.from_tables(states, parents, listed)
    answer = net.query("class", dict.fromkeys(names, 0), method=method)
    assert answer[0] == pytest.approx(0.3, abs=0.02 if method in SAMPLERS else 1e-9)


@settings(max_examples=20)
@given(st.integers(0, 10_000))
def test_loopy_is_exact_on_trees_and_mean_field_is_a_bound(seed):
    net = pk.examples.random_network(8, seed, max_parents=1)
    known, targets = {"x6": "s0", "x7": "s1"}, ["x0", "x4", "x2"]
    answer, total = net.query(targets, known, method="loopy"), np.log(weights_of(net, [], known))
    assert answer.converged
    assert answer.standard_error is None
    assert answer.values == pytest.approx(posterior(net, targets, known))
    assert net.log_evidence(known, method="loopy") == pytest.approx(total)
    assert net.log_evidence(known, method="mean_field") <= total + 1e-9


def test_mean_field_solves_its_own_equations():
    table = np.array([[0.9, 0.2], [0.4, 0.6]])
    net, known = all_pairs(2, table)
    a, b = (net.query(name, known, method="mean_field").values for name in ("r1", "r0"))
    for own, logs in ((a, np.log(table) @ b), (b, a @ np.log(table))):
        assert own == pytest.approx(np.exp(logs) / np.exp(logs).sum())


def test_loopy_says_when_it_does_not_settle():
    random, pairs = np.random.default_rng(1), list(itertools.combinations(range(10), 2))
    couplings = [np.exp(c * (2 * np.eye(2) - 1) + [[0.1], [0]]) for c in random.normal(0, 2, 45)]
    engine = FACTOR_ENGINES["loopy"](Factors([2] * 10, pairs, couplings, False))
    assert not engine.query([0], Evidence(), Context(1, 1e9)).converged


@pytest.mark.parametrize("method", METHODS)
def test_undirected_factors(method, crude):
    random, pairs = np.random.default_rng(1), list(itertools.combinations(range(11), 2))
    couplings = [np.exp(random.normal(0, 0.2, (2, 2))) for _ in pairs]
    states = np.indices([2] * 11)
    terms = [table[states[i], states[j]] for table, (i, j) in zip(couplings, pairs, strict=True)]
    joint = np.prod(terms, axis=0).reshape(2, 2, -1).sum(axis=2)
    engine = FACTOR_ENGINES[method](Factors([2] * 11 + [3], pairs, couplings, False))
    found, alone = (engine.query([k], Evidence({1: 0}), Context(1, 1e9)) for k in (0, 11))
    assert found.values == pytest.approx(joint[:, 0] / joint[:, 0].sum(), abs=0.02)
    assert alone.values == pytest.approx([1 / 3] * 3, abs=0.02)


@pytest.mark.parametrize("method", SAMPLERS)
def test_only_the_seed_changes_a_result(method, crude):
    net, known = all_pairs(11, [[0.6, 0.4], [0.4, 0.6]])
    one, three, other = (
        net.query("r0", known, method=method, samples=5000, threads=threads, seed=seed).values
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert one.tolist() == three.tolist() != other.tolist()


def test_the_other_queries_by_weighting(crude):
    net, known = all_pairs(11, [[0.7, 0.3], [0.3, 0.72]])
    method = {"method": "likelihood_weighting"}
    drawn = net.sample(4000, known, **method).to_pandas()
    assert (drawn["r1r0"] == 1).all()
    assert (drawn["r0"] == 1).mean() == pytest.approx(net.query("r0", known)[1], abs=0.03)
    assert net.log_evidence(known, **method) == pytest.approx(net.log_evidence(known), abs=0.05)
    assert net.most_probable(known, **method) == net.most_probable(known)
    some = {"given": SYMPTOMS, "targets": ["smoke", "bronc"]}
    assert ASIA.most_probable(**some, **method) == ASIA.most_probable(**some)
    rows = {"xray": ["yes", None, "no"], "dysp": ["yes", "no", None], "tub": [None, "yes", "yes"]}
    assert ASIA.impute(rows, **method).to_pandas().equals(ASIA.impute(rows).to_pandas())
    assert ASIA.log_likelihood(rows, **method) == pytest.approx(ASIA.log_likelihood(rows))


def test_auto_moves_on_when_weights_collapse(crude):
    net = pk.examples.random_network(300, 1, mean_parents=3, concentration=1)
    row = net.sample(1).to_pandas().iloc[0]
    known = {name: row[name] for name in net.states if not net.dag.children(name)}
    hub = max(net.states, key=lambda name: len(net.dag.children(name)))
    with pytest.warns(pk.InferenceWarning):
        answer = net.query(hub, known, samples=640, memory_limit=1e5)
    assert answer.converged
    assert answer.method in ("gibbs", "loopy")
    assert answer.values == pytest.approx(net.query(hub, known, method="loopy").values, abs=0.1)


@pytest.mark.parametrize("name", ["munin", "link", "pigs"])
def test_large_networks_with_a_fifth_observed(name, shared):
    net = pk.load(shared / "data" / "networks" / f"{name}.bif.gz")
    row, names = (
        net.sample(1).to_pandas().iloc[0],
        np.random.default_rng(0).permutation(net.dag.nodes),
    )
    known = {str(node): row[node] for node in names[: len(names) // 5]}
    for target in map(str, names[-1:]):
        truth = net.query(target, known, method="elimination").values
        assert_near(net.query(target, known, method="likelihood_weighting", samples=2000), truth)


@pytest.mark.parametrize("slip", [0, 1e-4])
def test_mean_field_that_keeps_to_one_explanation_says_so(slip):
    """Either cause explains the effect, but not both: each has a probability of about a half."""
    differ = [[[1 - slip, slip], [slip, 1 - slip]], [[slip, 1 - slip], [1 - slip, slip]]]
    listed = {"a": [0.5, 0.5], "b": [0.45, 0.55], "c": differ}
    net = pk.BayesianNetwork.from_tables(dict.fromkeys("abc", (0, 1)), {"c": ["a", "b"]}, listed)
    with pytest.warns(pk.InferenceWarning, match="do not rely"):
        assert not net.query("a", {"c": 1}, method="mean_field").converged
    with pytest.warns(pk.InferenceWarning, match="do not rely"):
        net.most_probable({"c": 1}, targets="a", method="mean_field")
