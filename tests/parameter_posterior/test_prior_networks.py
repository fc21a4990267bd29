"""Prior networks, in fits and as the BDe score."""

import itertools
import math
import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln

import pgmkit as pk
from models.bayesian.random_models import assert_same
from parameter_posterior.joints import joint, marginal
from pgmkit._core import score as native_score
from pgmkit.cli import main
from pgmkit.examples import random_network
from pgmkit.graph.knowledge import NO_KNOWLEDGE
from pgmkit.learning.structure.objective import Objective

BELIEF = random_network(5, seed=1, states=(2, 3))
DATA = random_network(5, seed=1, states=(2, 3), concentration=0.3).sample(300)
NAMES = DATA.names


def by_definition(belief, ess, data, child, parents):
    family = [*parents, child]
    prior = ess * marginal(belief, joint(belief), family)
    counts = np.zeros(prior.shape)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    weights = np.where(data.interventions.get(child, False), 0, weights)
    np.add.at(counts, tuple(map(data.codes, family)), weights)
    rows = gammaln(prior.sum(-1)) - gammaln((prior + counts).sum(-1))
    return rows.sum() + (gammaln(prior + counts) - gammaln(prior)).sum(), prior, counts


@given(st.integers(0, 1000), st.permutations(range(5)), st.integers(0, 4), st.booleans())
def test_scores_and_fits_follow_the_definition(seed, order, size, is_designed):
    belief = random_network(5, seed=seed, states=(1, 4))
    data, random = belief.sample(40, seed=seed), np.random.default_rng(seed)
    child, *parents = (belief.dag.nodes[at] for at in order[: size + 1])
    if is_designed:
        was_set = {child: random.random(40) < 0.3}
        data = pk.Dataset(data, weights=3 * random.random(40), interventions=was_set)
    expected, prior, counts = by_definition(belief, 7, data, child, sorted(parents))
    found = pk.local_score(data, child, parents, pk.scores.BDe(belief, 7))
    assert found == pytest.approx(expected, abs=1e-8)
    dag = pk.DAG([child, *parents], [(parent, child) for parent in parents])
    table = pk.fit(dag, data, prior=pk.priors.BDe(belief, 7)).table(child)
    assert table == pytest.approx((prior + counts) / (prior + counts).sum(-1, keepdims=True))


@given(st.integers(0, 1000), st.integers(0, 4), st.booleans())
@settings(max_examples=30)
def test_batches_agree_with_single_families(seed, size, is_weighted):
    belief = random_network(8, seed=seed, states=(2, 6))
    weights = np.random.default_rng(seed).random(60) if is_weighted else None
    data = pk.Dataset(belief.sample(60), columns=belief.dag.nodes[:0:-1], weights=weights)
    objective = Objective(data, data.names, pk.scores.BDe(belief, 3), None, NO_KNOWLEDGE, 1)
    parents = list(range(1, size + 1))
    own, found = native_score.score_neighbours(objective.source, 0, parents, -math.inf, 1)
    families = [(0, sorted({node}.symmetric_difference(parents))) for node in range(1, 7)]
    assert found[1:] == pytest.approx(objective.score_families(families), abs=1e-8)
    assert [own] == objective.score_families([(0, parents)])


def test_equivalent_graphs_score_alike():
    by_class, score = {}, pk.scores.BDe(BELIEF, 10)
    pairs = list(itertools.combinations(NAMES[:3], 2))
    for turns in itertools.product([0, 1, -1], repeat=3):
        if turns not in ((1, -1, 1), (-1, 1, -1)):
            dag = pk.DAG(NAMES, [p[::turn] for p, turn in zip(pairs, turns, strict=True) if turn])
            by_class.setdefault(dag.cpdag(), []).append(pk.score(dag, DATA, score))
    assert len({round(values[0], 6) for values in by_class.values()}) == len(by_class) == 11
    assert max(map(np.ptp, by_class.values())) < 1e-10


def test_without_a_network_it_is_bdeu():
    assert pk.score(BELIEF.dag, DATA, "bde") == pk.score(BELIEF.dag, DATA, "bdeu")
    plain, even = (
        pk.fit(BELIEF.dag, DATA, prior=p(ess=3)) for p in (pk.priors.BDe, pk.priors.BDeu)
    )
    assert all(np.array_equal(plain.table(name), even.table(name)) for name in NAMES)


@given(st.integers(0, 1000))
@settings(max_examples=20)
def test_each_departure_costs_kappa(seed):
    dag = random_network(5, seed=seed).dag
    dag = pk.DAG(dag.nodes, [arc[:: 1 - 2 * (seed % 2)] for arc in dag.arcs])
    plain, penalised = (pk.score(dag, DATA, pk.scores.BDe(BELIEF, 5, k)) for k in (1, 0.2))
    departures = len(set(dag.arcs) ^ set(BELIEF.dag.arcs))
    assert penalised - plain == pytest.approx(departures * math.log(0.2), abs=1e-9)


@pytest.mark.parametrize("method", sorted(set(pk.methods.BY_NAME) - {"pc"}))
def test_every_search_takes_it(method):
    score = pk.scores.BDe(BELIEF, 20, kappa=0.5)
    found = pk.search(DATA, method, score=score)
    assert found.score == pytest.approx(pk.score(found.dag, DATA, score))
    assert found.score <= pk.search(DATA, "exact", score=score).score + 1e-8


def test_a_strong_prior_over_graphs_prevails():
    score = pk.scores.BDe(BELIEF, kappa=1e-12)
    assert pk.search(BELIEF.sample(10), score=score).dag == BELIEF.dag


def test_caches_and_posteriors_agree_with_a_function(tmp_path):
    score = pk.scores.BDe(BELIEF, 20)
    pk.ScoreCache(DATA, score=score, prune=False).save(tmp_path / "cache.json")
    cache = pk.ScoreCache.load(tmp_path / "cache.json")
    slow = pk.posterior(DATA, score=lambda *family: by_definition(BELIEF, 20, DATA, *family)[0])
    for source in (DATA, cache):
        found = pk.posterior(source, score=pickle.loads(pickle.dumps(score)))
        assert found.log_marginal_likelihood == pytest.approx(slow.log_marginal_likelihood)
    with pytest.raises(pk.OptionError, match="conflicts"):
        pk.search(cache, score=pk.scores.BDe(random_network(5, seed=2), 20))


COIN = pk.BayesianNetwork.from_tables(
    {"a": ["z", "y", "x"], "b": ["1", "0"]},
    {"b": ["a"]},
    {"a": [0.5, 0.3, 0.2], "b": [[0.1, 0.9], [0.5, 0.5], [1, 0]]},
)


def test_states_are_matched_by_name_and_need_not_occur():
    rows = {"b": [0, 1], "a": ["z", "y"]}
    expected = math.log(0.45 * 1.5 / 11)
    assert pk.score(COIN.dag, rows, pk.scores.BDe(COIN, 10)) == pytest.approx(expected)
    net = pk.fit(COIN.dag, rows, prior=pk.priors.BDe(COIN, 10))
    assert dict(net.query("a").items()) == pytest.approx({"z": 6 / 12, "y": 4 / 12, "x": 2 / 12})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"a": ["x", "y"], "b": [0, 1]}, "probability zero in the prior network, at 'b'"),
        ({"a": ["w", "y"], "b": [0, 1]}, "lacks: 'w' in 'a'"),
        ({"a": ["z", "y"], "B": [0, 1]}, "no node 'B'"),
    ],
)
def test_what_the_network_does_not_expect_is_told(rows, message):
    with pytest.warns(pk.DataWarning, match=message):
        found = pk.search(rows, score=pk.scores.BDe(COIN))
    assert math.isfinite(found.score)


def test_filled_missing_values_are_not_blamed_on_the_rows():
    frame = COIN.sample(200).to_pandas()
    frame.loc[::2, "b"] = None
    net = pk.learn(frame, score=pk.scores.BDe(COIN, 10), prior=pk.priors.BDe(COIN, 10))
    assert net.query("b", {"a": "x"})["1"] == 1


def test_bad_options_are_named():
    with pytest.raises(pk.OptionError, match="must be a BayesianNetwork"):
        pk.priors.BDe(10)
    with pytest.raises(pk.OptionError, match="kappa must be at most 1"):
        pk.scores.BDe(COIN, kappa=2)
    with pytest.raises(pk.OptionError, match="'x' is a regression"):
        pk.scores.BDe(pk.learn({"x": [0.5, 1.5, 0.7]}))


def test_the_command_reads_the_network_from_a_file(tmp_path):
    belief, rows, model = (str(tmp_path / name) for name in ("belief.json", "rows.csv", "m.json"))
    BELIEF.save(belief)
    DATA.to_pandas().to_csv(rows, index=False)
    scored = ["--score", "bde", "--network", belief, "--ess", "20", "--kappa", "0.1"]
    fitted = ["--prior", "bde", "--prior-network", belief, "--prior-ess", "20"]
    assert CliRunner().invoke(main, ["learn", rows, "-o", model, *scored, *fitted]).exit_code == 0
    score, prior = pk.scores.BDe(BELIEF, 20, 0.1), pk.priors.BDe(BELIEF, 20)
    assert_same(pk.load(model), pk.learn(DATA, score=score, prior=prior))
