"""Effects, adjustment sets, and the refusal of undecided directions."""

import itertools
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from inference.approximate.references import coin, normal, posterior
from pgmkit.causal import adjustment_set
from pgmkit.causal.undecided import Question, undecided_edges
from pgmkit.distributions.regression import Regression

ASIA = pk.examples.asia()


def random_dag(random, size):
    names = [str(name) for name in random.permutation(list("abcdefg"[:size]))]
    return pk.DAG(
        names, [arc for arc in itertools.combinations(names, 2) if random.random() < 0.45]
    )


def test_an_effect_on_tables():
    effect = pickle.loads(pickle.dumps(ASIA.effect("bronc", "dysp")))
    no, yes = (posterior(ASIA, ["dysp"], do={"bronc": state}) for state in ("no", "yes"))
    assert effect.exact
    assert effect.values == pytest.approx(yes - no)
    assert "setting bronc to 'yes', not 'no'" in repr(effect)
    assert ASIA.effect("bronc", "dysp", values=("yes", "no"))["yes"] == pytest.approx(
        -effect["yes"]
    )
    assert ASIA.effect("dysp", "bronc")["yes"] == pytest.approx(0)


@pytest.mark.parametrize(
    ("states", "control"),
    [
        (("low", "high"), "low"),
        (("(-inf, -0.5]", "(-0.5, inf)"), "(-inf, -0.5]"),
        (("Yes", "no"), "no"),
        (("TRUE", "FALSE"), "FALSE"),
        (("10", "9"), "9"),
        ((1, 0), 0),
    ],
)
def test_the_usual_control(states, control):
    tables = {"x": [0.5, 0.5], "y": [0.5, 0.5]}
    net = pk.BayesianNetwork.from_tables({"x": states, "y": (0, 1)}, {}, tables)
    assert net.effect("x", "y").change[0] == control


@pytest.mark.parametrize("method", ["auto", "likelihood_weighting"])
def test_a_sampled_effect_has_an_honest_error(method):
    visits = Regression("m", (), ("x",), ((),), "poisson", np.array([[0, 0.5]]))
    nodes = [coin("C", 0.4), normal("x", 1, C=3), visits, normal("y", 1, m=2, C=-5)]
    net, truth = pk.BayesianNetwork(nodes), 2 * (np.exp(1.25) - np.exp(0.5))
    options = {"values": (1, 2.5), "method": method, "samples": 300}
    effects = [net.effect("x", "y", seed=seed, **options) for seed in range(100)]
    is_covered = [abs(e.mean - truth) <= 1.96 * e.standard_error[0] + 1e-6 for e in effects]
    assert np.mean(is_covered) >= 0.88
    assert (
        np.mean([e.standard_error[0] for e in effects])
        < 1.3 * np.std([e.mean for e in effects]) + 1e-6
    )
    with pytest.raises(pk.OptionError, match="values="):
        net.effect("x", "y")


def test_a_linear_effect_sums_its_paths():
    net = pk.BayesianNetwork([normal("x", 1), normal("m", 1, x=2), normal("y", 1, x=1, m=3)])
    assert net.effect("x", "y").mean == pytest.approx(7)
    assert net.effect("x", "y", given={"m": 0}).mean == pytest.approx(1)


@given(st.integers(0, 10_000))
def test_an_adjustment_set_is_minimal_and_found_whenever_one_exists(seed):
    random = np.random.default_rng(seed)
    dag = random_dag(random, 7)
    cause, outcome, hidden = map(str, random.permutation(dag.nodes)[:3])
    cut = pk.DAG(dag.nodes, [arc for arc in dag.arcs if arc[0] != cause])
    free = sorted(set(dag.nodes) - {cause, outcome, hidden, *dag.descendants(cause)})
    subsets = itertools.chain(*(itertools.combinations(free, size) for size in range(5)))
    valid = [subset for subset in subsets if cut.d_separated(cause, outcome, subset)]
    arguments = dag, pk.PDAG(dag.nodes, dag.arcs), cause, outcome, hidden
    if not valid:
        with pytest.raises(pk.OptionError, match="no set blocks"):
            adjustment_set(*arguments)
        return
    found = adjustment_set(*arguments)
    assert found in valid
    assert not any(set(subset) < set(found) for subset in valid)


def members(dag, cpdag):
    for flips in itertools.product((1, -1), repeat=len(cpdag.edges)):
        arcs = [*cpdag.arcs, *(edge[::flip] for edge, flip in zip(cpdag.edges, flips, strict=True))]
        try:
            other = pk.DAG(dag.nodes, arcs)
        except pk.OptionError:
            continue
        if other.cpdag() == dag.cpdag():
            yield other


def regress(covariance, child, parents):
    slopes = np.linalg.solve(covariance[np.ix_(parents, parents)], covariance[parents, child])
    return slopes, covariance[child, child] - slopes @ covariance[parents, child]


def covariance_of(slopes, variances):
    total = np.linalg.inv(np.eye(len(slopes)) - slopes)
    return total * variances @ total.T


@settings(max_examples=80)
@given(st.integers(0, 100_000))
def test_an_edge_is_at_issue_just_when_equivalent_graphs_disagree(seed):
    random = np.random.default_rng(seed)
    dag = random_dag(random, 5)
    cpdag = dag.cpdag(fixed=[arc for arc in dag.arcs if random.random() < 0.15])
    outcome, *names = map(str, random.permutation(dag.nodes))
    causes, seen, place = (
        names[: random.integers(1, 3)],
        names[2 : random.integers(2, 5)],
        dag.nodes.index,
    )
    truth = np.zeros((5, 5))
    for parent, child in dag.arcs:
        truth[place(child), place(parent)] = random.uniform(0.5, 1.5)
    covariance, answers = covariance_of(truth, np.ones(5)), []
    for other in members(dag, cpdag):  # each fits the covariance exactly
        slopes, variances = np.zeros((5, 5)), np.ones(5)
        for name in set(dag.nodes) - set(causes):
            parents = list(map(place, other.parents(name)))
            slopes[place(name), parents], variances[place(name)] = regress(
                covariance, place(name), parents
            )
        after = covariance_of(slopes, variances)
        answers.append(np.append(*regress(after, place(outcome), list(map(place, causes + seen)))))
    assert bool(undecided_edges(dag, cpdag, Question(causes, [outcome], seen))) == (
        np.ptp(answers, 0).max() > 1e-9
    )


def test_a_fitted_network_refuses_until_the_direction_is_known():
    data = ASIA.sample(500)
    net = pk.fit(ASIA.dag, data)
    for ask in (
        lambda: net.query("dysp", do={"smoke": "yes"}),
        lambda: net.effect("lung", "smoke"),
        lambda: net.adjustment_set("smoke", "dysp"),
        lambda: net.sample(5, do={"smoke": "yes"}),
    ):
        with pytest.raises(pk.Unidentified, match="smoke -> lung"):
            ask()
    assert net.effect("either", "xray")["yes"] > 0.5
    assert net.effect("smoke", "asia")["yes"] == pytest.approx(0)
    settled = pk.fit(ASIA.dag, data, cpdag=ASIA.dag.cpdag(fixed=ASIA.dag.arcs))
    assert settled.adjustment_set("lung", "dysp") == ("bronc",)


@pytest.mark.parametrize("states", [("drug", "placebo"), ("f", "m"), ("yes", "positive")])
def test_labels_that_name_no_treatment_need_values(states):
    tables = {"x": [0.5, 0.5], "y": [[0.2, 0.8], [0.5, 0.5]]}
    net = pk.BayesianNetwork.from_tables({"x": states, "y": (0, 1)}, {"y": ["x"]}, tables)
    for ask in (net.effect, net.possible_effects):
        with pytest.raises(pk.OptionError, match="values="):
            ask("x", "y")
    assert net.effect("x", "y", values=states[::-1])[1] == pytest.approx(0.3)


def test_an_effect_without_a_path_says_so():
    effect = ASIA.effect("asia", "bronc", method="likelihood_weighting", samples=50)
    assert (effect["yes"], effect.has_path) == (0, False)
    assert "no causal path from asia to bronc" in repr(effect)
    assert "not evidence of no effect" in repr(effect)
    assert "sampling error" not in repr(effect)
    posterior = pk.fit(ASIA.dag, ASIA.sample(50)).parameter_posterior(draws=2)
    assert "not evidence of no effect" in repr(posterior.effect("asia", "bronc"))


def test_linear_paths_are_exact_among_other_nodes():
    visits = Regression("v", (), ("z",), ((),), "poisson", np.array([[0, 0.5]]))
    nodes = [coin("X", 0.4), normal("z", 1), visits, normal("m", 1, X=2, v=1)]
    net = pk.BayesianNetwork([*nodes, normal("y", 1, X=1, m=3, z=9)])
    for seed in range(3):
        effect = net.effect("X", "y", seed=seed, method="likelihood_weighting", samples=50)
        assert (effect.mean, effect.exact) == (pytest.approx(7), True)
        assert not effect.control.exact
    assert re.search(r"change +do\(X = \w+\) +do\(X = \w+\)\n  mean  \+7 ", repr(effect))


def test_a_shielded_collider_in_one_member_does_not_hide_an_open_path_in_another():
    dag = pk.DAG(list("abcdef"), map(tuple, ["bc", "dc", "ea", "ef", "eb", "af", "ed"]))
    question = Question(["e"], ["a"], ["b", "c"])
    assert ("e", "f") in undecided_edges(dag, dag.cpdag(fixed=[("e", "a")]), question)


def test_an_outcome_whose_states_are_numbers_has_a_mean():
    net = pk.BayesianNetwork.from_tables(
        {"drug": [0, 1], "pain": [1, 2, 5]},
        {"pain": ["drug"]},
        {"drug": [0.5, 0.5], "pain": [[0.2, 0.3, 0.5], [0.5, 0.5, 0]]},
    )
    effect = net.effect("drug", "pain")
    assert (effect.mean, effect.treated.sd) == pytest.approx((1.5 - 3.3, 0.5))
    assert net.query(["pain", "drug"]).mean == pytest.approx([2.4, 0.5])
    with pytest.raises(AttributeError, match="not numbers"):
        _ = pk.examples.asia().effect("smoke", "lung").mean


def test_a_stated_network_prints_no_undecided_direction():
    asia = pk.examples.asia()
    assert "?" not in repr(asia)
    assert "smoke?" in repr(pk.fit(asia.dag, asia.sample(100)))


def test_a_parameter_posterior_sets_a_node_at_random():
    asia, policy = pk.examples.asia(), {"yes": 0.1, "no": 0.9}
    net = pk.fit(asia.dag, asia.sample(500), cpdag=asia.dag)
    posterior = net.parameter_posterior(draws=50)
    arms = {state: posterior.query("dysp", do={"smoke": state}).draws for state in policy}
    mixed = posterior.query("dysp", do={"smoke": policy}).draws
    assert mixed == pytest.approx(0.1 * arms["yes"] + 0.9 * arms["no"])
    change = posterior.effect("smoke", "dysp", values=("no", policy)).draws
    assert change == pytest.approx(mixed - arms["no"])
    with pytest.raises(pk.OptionError, match="To set it at random, ask query"):
        net.effect("smoke", "dysp", values=("no", policy))
