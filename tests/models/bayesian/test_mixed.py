"""Likelihoods and samples of mixed networks, against SciPy's distributions."""

import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats

import pgmkit as pk
from models.bayesian.mixed_models import DAG, KINDS, fitted, mixed_data, mixed_frame
from pgmkit.data.encoding import Encoding
from pgmkit.distributions import Regression


def log_probabilities(node, frame, offsets=0.0):
    """Of one node in each row, from the labels of its terms."""
    own = frame[node.name].to_numpy()
    if node.kind == "table":
        family = zip((*node.parents, node.name), (*node.parent_states, node.states), strict=True)
        cells = tuple([known.index(value) for value in frame[name]] for name, known in family)
        return np.log(node.probabilities[cells])
    design = [np.ones(len(frame))]
    for name, _, state in (term.partition("=") for term in node.terms[1:]):
        design.append(frame[name].astype(str) == state if state else frame[name])
    sums = node.coefficients @ np.array(design, dtype=float) + offsets
    if node.kind == "normal":
        return stats.norm.logpdf(own, sums[0], node.residual_sd)
    if node.kind == "poisson":
        return stats.poisson.logpmf(own, np.exp(sums[0]))
    logs = special.log_softmax(np.vstack([0 * sums[0], sums]), axis=0)
    return logs[[node.states.index(value) for value in own], np.arange(len(frame))]


def alone(kind, intercepts, group_sd=None):
    """A network of one node, "x"."""
    states = tuple(range(len(intercepts) + 1)) if kind in ("logistic", "softmax") else ()
    node = Regression(
        *("x", states, (), (), kind, np.array(intercepts, dtype=float)[:, None]),
        residual_sd=2.0 if kind == "normal" else None,
        group_sd=group_sd,
        group_offsets=group_sd and np.array([0.7]),
    )
    return pk.BayesianNetwork([node], None, Encoding(group_labels=("a",) if group_sd else ()))


@pytest.mark.parametrize("kind", ["auto", "additive"])
def test_the_likelihood_is_the_sum_over_nodes(kind):
    net, frame = fitted(kind), mixed_frame(2100, seed=1)
    assert {net.node(name).kind for name in DAG.nodes} > {"normal", "softmax"}
    expected = sum(log_probabilities(net.node(name), frame) for name in DAG.nodes)
    assert net.log_likelihood(frame) == pytest.approx(expected)


def test_the_likelihood_of_a_conditional_gaussian_network():
    net, frame = fitted("conditional_gaussian"), mixed_frame(seed=1)
    expected = sum(log_probabilities(net.node(name), frame) for name in ("sex", "diet"))
    for name, by in (("weight", ["diet", "sex"]), ("age", ["diet"])):
        for part, (_, rows) in zip(net.node(name).components, frame.groupby(by), strict=True):
            expected[rows.index] += log_probabilities(part, rows)
    assert net.log_likelihood(frame) == pytest.approx(expected)


def test_rows_of_known_groups_get_their_offsets():
    net, frame = fitted("grouped"), mixed_frame(50)
    codes = [net.group_labels.index(farm) for farm in frame.farm]
    expected = sum(
        log_probabilities(node, frame, 0 if node.kind == "table" else node.group_offsets[codes])
        for node in map(net.node, DAG.nodes)
    )
    unlabelled = frame.drop(columns="farm")
    assert net.log_likelihood(frame) == pytest.approx(expected)
    assert net.log_likelihood(mixed_data(frame)) == pytest.approx(expected)
    assert net.log_likelihood(unlabelled, groups=frame.farm) == pytest.approx(expected)
    with pytest.warns(pk.DataWarning, match="count as new: 'far away'"):
        new = net.log_likelihood(frame.assign(farm="far away"))
    assert new.tolist() == net.log_likelihood(unlabelled).tolist()
    assert new.tolist() == net.log_likelihood(frame.assign(farm=None)).tolist()


@pytest.mark.parametrize("sd", [0.05, 1, 6])
@pytest.mark.parametrize(
    ("kind", "intercepts", "values"),
    [
        ("normal", [1], [0.5, 9]),
        ("logistic", [-3], [0, 1]),
        ("softmax", [1, -2], [0, 2]),
        ("poisson", [2], [0, 3, 5000]),
    ],
)
def test_rows_of_new_groups_are_averaged_over_offsets(kind, intercepts, values, sd):
    net, grid = alone(kind, intercepts, sd), np.linspace(-50, 50, 20_001)
    for value, result in zip(values, net.log_likelihood({"x": values}), strict=True):
        frame = mixed_frame(1)[[]].assign(x=value).iloc[np.zeros(len(grid), int)]
        logs = log_probabilities(net.node("x"), frame, grid) + stats.norm.logpdf(grid, 0, sd)
        area = integrate.simpson(np.exp(logs - logs.max()), x=grid)
        assert result == pytest.approx(logs.max() + np.log(area), abs=1e-6)


@pytest.mark.parametrize(("sd", "group"), [(None, None), (0.5, None), (0.5, "a")])
@pytest.mark.parametrize(
    ("kind", "intercepts"),
    [("logistic", [-1]), ("softmax", [1, -1, 0]), *(("poisson", [log]) for log in (-1, 2, 2.4, 6))],
)
def test_draws_are_as_frequent_as_they_are_likely(kind, intercepts, sd, group):
    net = alone(kind, intercepts, sd)
    values, counts = np.unique(net.sample(40_000, group=group).to_pandas().x, return_counts=True)
    groups = group and [group] * len(values)
    expected = 40_000 * np.exp(net.log_likelihood({"x": values}, groups=groups))
    common = expected > 15
    distance = ((counts - expected) ** 2 / expected)[common].sum()
    assert stats.chi2.sf(distance, common.sum()) > 1e-4


def test_normal_draws():
    for sd, group, normal in [(None, None, (1, 2)), (1.5, None, (1, 2.5)), (1.5, "a", (1.7, 2))]:
        drawn = alone("normal", [1], sd).sample(40_000, group=group).values("x")
        assert stats.kstest(drawn, stats.norm(*normal).cdf).pvalue > 1e-3


@pytest.mark.parametrize("kind", ["additive", "conditional_gaussian"])
def test_a_sample_refits_to_its_network(kind):
    net = fitted(kind)
    again = pk.fit(net.dag, net.sample(10_000), local_model=kind)
    for name in (name for name in net.dag.nodes if net.node(name).kind != "table"):
        for row, true in zip(again.coefficients(name), net.coefficients(name), strict=True):
            assert abs(row.estimate - true.estimate) < 4 * row.standard_error


@pytest.mark.parametrize("kind", KINDS)
def test_threads_length_and_pickling_do_not_change_a_sample(kind):
    net = fitted(kind)
    longer = pickle.loads(pickle.dumps(net)).sample(5000, threads=3)
    assert longer.types == net.types
    assert longer.to_pandas()[:2500].equals(net.sample(2500, threads=1).to_pandas())


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("age", np.inf, "'age' has inf in row 1"),
        ("age", "old", "'age' has 'old' in row 1"),
        ("visits", -1, "'visits' has -1 in row 1"),
    ],
)
def test_rows_that_do_not_fit(column, value, message):
    with pytest.raises(pk.DataError, match=message):
        fitted("auto").log_likelihood(mixed_frame(3).assign(**{column: value}))


def test_extremes_never_give_nan():
    for kind in ("auto", "grouped"):
        rows = mixed_frame(4).assign(age=[1e5, -1e5, 1e308, -1e308]).drop(columns="farm")
        assert (fitted(kind).log_likelihood(rows) < -1e6).all()
    with pytest.raises(pk.TooLarge, match="'x' overflowed"):
        alone("poisson", [50]).sample(1)


def test_the_coefficient_table_reads_well():
    rows = {"x": [*"aabb"], "y": [0.5, 1.5, 3.5, 4.5]}
    net = pk.fit(pk.DAG([*"xy"], [("x", "y")]), rows)
    assert repr(net.coefficients("y")).splitlines() == [
        "y | x: normal",
        "  term         estimate  std. error       2.5%   97.5%",
        "  (intercept)         1         0.5    -1.1513  3.1513",
        "  x=b                 3     0.70711  -0.042435  6.0424",
        "  residual sd 0.70711, 4 rows",
        "  baseline x=a",
    ]
    for ask in (lambda: net.coefficients("x"), lambda: net.table("y")):
        with pytest.raises(pk.OptionError, match="ask for its"):
            ask()
