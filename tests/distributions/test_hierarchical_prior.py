"""The default prior of tables."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import pgmkit as pk
from learning.scores.naive import tables

PAIR = pk.DAG(["a", "y"], [("a", "y")])
FORK = pk.DAG(["a", "b", "y"], [("a", "y"), ("b", "y")])


def with_counts(counts):
    """A data set on a, perhaps b, and y, with these counts."""
    counts = np.asarray(counts, float)
    names = [*"ab"[: counts.ndim - 1], "y"]
    codes = dict(zip(names, np.indices(counts.shape).reshape(counts.ndim, -1), strict=True))
    states = {
        n: [f"s{k}" for k in range(size)] for n, size in zip(names, counts.shape, strict=True)
    }
    labels = {name: np.array(states[name])[codes[name]] for name in names}
    return pk.Dataset(labels, states=states, weights=counts.ravel())


@pytest.mark.parametrize("counts", [[3, 1], [40, 0, 2], [20, 22, 19, 21], [2.5, 7.25, 130.5]])
def test_a_root_has_the_most_probable_concentration(counts):
    states, total = len(counts), sum(counts)

    def loss(log):
        each = np.exp(log) / states
        fit = (special.gammaln(each + np.array(counts)) - special.gammaln(each)).sum()
        fit -= special.gammaln(np.exp(log) + total) - special.gammaln(np.exp(log))
        return (log - np.log(states)) ** 2 / (2 * 1.5**2) - fit

    best = np.exp(optimize.minimize_scalar(loss, bounds=(-5, 7)).x)
    node = pk.fit(pk.DAG(["y"]), with_counts(counts)).node("y")
    assert node.pseudo_counts == pytest.approx([best / states] * states, rel=1e-3)


def test_a_configuration_without_rows_follows_the_stronger_parent():
    counts = np.array([[[90, 10]] * 4, [[20, 80]] * 4])
    counts[0, 3], counts[1, 2] = 0, [1, 0]
    for given_counts, empty, rare in (
        (counts, (0, 3), (1, 2)),
        (counts.swapaxes(0, 1), (3, 0), (2, 1)),
    ):
        table = pk.fit(FORK, with_counts(given_counts)).table("y")
        assert table[empty][0] == pytest.approx(0.9, abs=0.1)
        assert 0.2 < table[rare][0] < 0.5


def test_a_function_of_the_parents_is_hardly_smoothed():
    table = pk.fit(PAIR, with_counts(np.tile(3 * np.eye(3), (10, 1)))).table("y")
    assert 0.97 < table.max(axis=1).min() < 1


@pytest.mark.parametrize("concentration", [0.1, 1, 30])
def test_it_predicts_nearly_as_well_as_the_true_prior(concentration):
    random = np.random.default_rng(0)
    prior = concentration * np.array([0.6, 0.3, 0.1])
    truth = random.dirichlet(prior, 400)
    counts = random.multinomial(6, truth)

    def divergence(table):
        return special.rel_entr(truth, table).sum()

    best = divergence((counts + prior) / (6 + concentration))
    assert divergence(pk.fit(PAIR, with_counts(counts)).table("y")) < 1.1 * best


@pytest.mark.parametrize(("shape", "spread"), [((4,), 0), ((8,), 0), ((3, 3), 0), ((8,), 0.08)])
def test_intervals_cover_a_rare_state_in_small_configurations(shape, spread):
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        truth = 0.1 + random.uniform(-spread, spread, shape)
        rows = random.poisson(12, shape)
        rare = random.binomial(rows, truth)
        data = with_counts(np.stack([rare, rows - rare], axis=-1))
        found = pk.fit(PAIR if len(shape) == 1 else FORK, data).parameter_posterior().table("y")
        covered.append((found.lower[..., 0] <= truth) & (truth <= found.upper[..., 0]))
    assert np.mean(covered) >= 0.9


@given(tables(columns=(1, 5), weights=(None, "large", "real")), st.integers(0, 2**32))
def test_any_table_is_positive_and_survives_a_file(tmp_path_factory, data, seed):
    child, *parents = np.random.default_rng(seed).permutation(data.names).tolist()
    net = pk.fit(pk.DAG(data.names, [(parent, child) for parent in parents]), data, score="bic")
    node = net.node(child)
    assert node.probabilities.min() > 0
    assert node.probabilities.sum(axis=-1) == pytest.approx(1)
    path = tmp_path_factory.getbasetemp() / "hierarchical.json"
    net.save(path)
    for copy in (pk.load(path), pickle.loads(pickle.dumps(net))):
        assert copy.node(child).prior == pk.priors.Hierarchical()
        assert np.array_equal(copy.node(child).pseudo_counts, node.pseudo_counts)
        assert np.array_equal(copy.table(child), node.probabilities)


def test_a_file_whose_probabilities_no_prior_could_give_is_refused(tmp_path):
    pk.fit(pk.DAG(["y"]), with_counts([90, 10])).save(path := tmp_path / "model.json")
    model = json.loads(path.read_text())
    model["nodes"][0]["probabilities"] = [0.5, 0.5]
    path.write_text(json.dumps(model))
    with pytest.raises(pk.FormatError, match="does not follow"):
        pk.load(path)


def test_an_update_estimates_the_prior_again():
    asia = pk.examples.asia()
    frame = asia.sample(600).to_pandas()
    updated, whole = pk.fit(asia.dag, frame[:200]).update(frame[200:]), pk.fit(asia.dag, frame)
    for name in asia.dag.nodes:
        assert updated.table(name) == pytest.approx(whole.table(name), abs=1e-12)


def test_em_estimates_the_prior_from_the_complete_families(tmp_path):
    asia = pk.examples.asia()
    frame = asia.sample(1000).to_pandas()
    frame.loc[::3, "bronc"] = None
    net = pk.fit(asia.dag, frame)
    assert np.diff(net.em.trace).min() >= 0
    complete = pk.fit(asia.dag, frame.dropna()).node("dysp").pseudo_counts
    net.save(tmp_path / "model.json")
    assert pk.load(tmp_path / "model.json").node("dysp").pseudo_counts == pytest.approx(complete)


def test_a_marginal_likelihood_needs_a_prior_that_was_not_fitted():
    with pytest.raises(pk.OptionError, match="needs a fixed prior"):
        pk.marginal_likelihood(PAIR, with_counts([[3, 1], [1, 3]]), prior=pk.priors.Hierarchical())
