"""Networks of trees answer as enumeration does, whether or not their trees are written out."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from distributions.made_trees import decision_list, joint, random_network, random_tree
from pgmkit.inference import InferenceWarning
from pgmkit.models.bayesian import directed


def kept_as_trees(network):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(directed, "_CELLS_BY_DEFAULT", 0)
        assert network._factors is None
    return network


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.lists(st.integers(1, 4), min_size=5, max_size=6), st.booleans())
def test_queries_equal_enumeration(seed, sizes, is_wide):
    network = random_network(seed, sizes, zeros=True)
    network = kept_as_trees(network) if is_wide else network
    whole, cut = joint(network), joint(network, do={"v01": 0})
    rest = tuple(range(5, len(sizes)))
    seen = whole[:, :, :, :, 0].sum(axis=tuple(axis - 1 for axis in rest))
    answer = network.query(["v00", "v02"], given={"v04": 0})
    assert answer.exact
    assert np.allclose(answer.values, seen.sum(axis=(1, 3)) / seen.sum())
    assert np.allclose(
        network.query("v03", do={"v01": 0}).values, cut.sum(axis=(0, 1, 2, 4, *rest))
    )
    rows = {"v04": [0, None], "v01": [None, 0]}
    assert np.allclose(np.exp(network.log_likelihood(rows)), [seen.sum(), whole[:, 0].sum()])
    assert np.allclose(network.marginals(rows)["v02"][0], seen.sum(axis=(0, 1, 3)) / seen.sum())
    best = network.most_probable({"v04": 0})
    assert np.isclose(whole[tuple(best.values())], whole[:, :, :, :, 0].max())
    sample = network.sample(20, given={"v04": 0})
    cells = tuple(sample.codes(name) for name in network.states)
    assert np.allclose(np.exp(network.log_likelihood(sample)), whole[cells])
    assert whole[cells].all()


def test_a_tree_over_sixty_parents_is_exact():
    network = decision_list(60)
    first = np.append(0.1 * 0.9 ** np.arange(60), 0.9**60)
    weights = first * np.arange(1, 62) / 62
    answer = network.query("y")
    assert answer.exact
    assert answer[1] == pytest.approx(weights.sum())
    later = weights[:20].sum() * 0.1 + weights[20]
    assert network.query("x20", given={"y": 1})[1] == pytest.approx(later / weights.sum())
    assert network.query("y", do={"x00": 1})[1] == pytest.approx(1 / 62)
    assert sum(network.most_probable({"y": 1}).values()) == 1
    assert network.most_probable({"y": 0})["x00"] == 1
    assert network.most_probable({"y": 1}, targets=["x00"]) == {"x00": 0}
    drawn = network.sample(4000, given={"y": 1}).codes("x20").mean()
    assert drawn == pytest.approx(later / weights.sum(), abs=0.025)
    assert network.predict({"x00": [1, 0]}, "y").tolist() == [0, 0]
    assert len(network.impute({"y": [0, 1]})) == 2


@pytest.mark.parametrize("seed", range(2))
def test_trees_that_are_cut_into_gates_agree_with_their_tables(seed):
    """Past 2**20 joint cells, wide subtrees are not written out."""
    random, states = np.random.default_rng(seed), {f"v{index:02}": (0, 1, 2) for index in range(16)}
    names = list(states)
    parents = {"v14": names[:8], "v15": [*names[7:14]]}
    network = kept_as_trees(
        pk.BayesianNetwork(
            random_tree(name, states, parents.get(name, []), random, depth=6) for name in names
        )
    )
    tables = pk.BayesianNetwork.from_tables(states, parents, {x: network.table(x) for x in names})
    rows, soft = {"v14": [0, None], "v15": [2, 1]}, {"v14": 0, "v15": {0: 0.2, 1: 0.5, 2: 0}}
    for name, expected in tables.marginals(rows).items():
        assert np.allclose(network.marginals(rows, targets=[name])[name], expected)
    assert np.allclose(*(each.query(["v00", "v09"], soft).values for each in (network, tables)))
    best = [each.log_likelihood(each.impute(rows)) for each in (network, tables)]
    assert np.allclose(*best)


@pytest.mark.parametrize("method", ["likelihood_weighting", "gibbs", "metropolis"])
def test_samplers_work_on_wide_trees(method):
    network = decision_list(40)
    answer = network.query("x00", given={"y": 1}, method=method, samples=2000)
    assert not answer.exact
    assert answer[1] == pytest.approx(network.query("x00", given={"y": 1})[1], abs=0.02)


def test_a_dense_network_falls_back_to_a_sampler():
    network = random_network(0, [2] * 70, depth=6)
    with pytest.warns(InferenceWarning, match="approximation"):
        answer = network.query("v69", memory_limit=1e6)
    assert answer[1] == pytest.approx(network.sample(20_000).codes("v69").mean(), abs=0.02)
    with pytest.raises(pk.TooLarge, match="likelihood_weighting"):
        network.log_likelihood({"v69": [0]}, memory_limit=1e6)


def test_what_needs_tables_is_refused_for_wide_trees(tmp_path):
    network = decision_list(40)
    for call in (
        lambda: network.table("y"),
        lambda: network.query("y", method="junction_tree"),
        lambda: network.query("y", method="loopy"),
        lambda: network.save(tmp_path / "wide.bif"),
        lambda: pk.priors.BDe(network),
    ):
        with pytest.raises(pk.TooLarge, match="'y' over 40 parents"):
            call()
    assert not list(tmp_path.iterdir())


def test_impossible_evidence_is_found_far_from_the_target():
    network = kept_as_trees(
        pk.fit(pk.DAG(list("abc"), [("a", "b")]), copies(), local_model="tree", prior=None)
    )
    with pytest.raises(pk.ImpossibleEvidence):
        network.query("c", given={"a": 0, "b": 1})
    with pytest.raises(pk.ImpossibleEvidence):
        network.predict({"a": [0], "b": [1]}, "c")


def copies():
    return {"a": [0, 1] * 20, "b": [0, 1] * 20, "c": [0, 0, 1, 1] * 10}


def test_hundreds_of_states_in_several_blocks_of_rows():
    states, random = {"a": tuple(range(300)), "b": tuple(range(260))}, np.random.default_rng(0)
    network = pk.BayesianNetwork(
        [random_tree("a", states, [], random), random_tree("b", states, ["a"], random, depth=40)]
    )
    rows = network.sample(5000)
    expected = joint(network)[rows.codes("a"), rows.codes("b")]
    assert np.allclose(np.exp(network.log_likelihood(rows)), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(network)).table("b"), network.table("b"))
