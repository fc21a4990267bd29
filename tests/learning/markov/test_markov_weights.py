"""Pseudo-likelihood, its gradient and its maximum, against brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp

import pgmkit as pk
from pgmkit._core.score import supported_kernels
from pgmkit.base.context import Context
from pgmkit.inference.features import FeatureArrays
from pgmkit.learning.markov.fits import (
    EXACT,
    FAINT_RIDGE,
    NO_STEPS,
    Penalty,
    Precision,
    distinct,
    orders,
    shortened,
)
from pgmkit.learning.markov.learners import regressions
from pgmkit.learning.markov.trainer import Trainer
from pgmkit.learning.markov.training_data import edge_rules
from pgmkit.models.markov.pseudo_likelihood import pseudo_log_likelihoods


def dataset_of(rows, sizes, weights=None):
    states = {str(index): tuple(range(size)) for index, size in enumerate(sizes)}
    return pk.Dataset(rows, states=states, weights=weights)


def trainer_of(rows, sizes, weights=None, threads=1, memory_limit=None):
    dataset = dataset_of(rows, sizes, weights)
    rules, context = edge_rules(None, dataset.names), Context(threads, memory_limit)
    return Trainer(dataset, dataset.names, rules, context)


def random_features(sizes, count, random):
    literals = [
        [
            (variable, state)
            for variable in random.permutation(len(sizes))[: random.integers(1, 5)]
            for state in random.integers(sizes[variable], size=random.integers(1, 3))
        ]
        for _ in range(count)
    ]
    return FeatureArrays.of(literals, random.normal(size=count))


def met(rows, features):
    """Whether each row meets each feature."""
    result = np.ones((len(rows), len(features)))
    for index, (start, end) in enumerate(itertools.pairwise(features.starts)):
        variables, states = features.variables[start:end], features.states[start:end]
        for variable in set(variables):
            result[:, index] *= np.isin(rows[:, variable], states[variables == variable])
    return result


def brute_force(rows, sizes, features):
    """The rows' pseudo-log-likelihoods, as a function of the weights."""
    columns = np.arange(len(sizes))
    changed = [
        np.stack([met(np.where(columns == column, s, rows), features) for s in range(size)])
        for column, size in enumerate(sizes)
    ]
    own = met(rows, features)
    return lambda weights: sum(own @ weights - logsumexp(c @ weights, axis=0) for c in changed)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([1, 2, 2, 2, 3, 4, 11]), min_size=1, max_size=11),
    st.sampled_from([2, 40, 257]),
    st.integers(0, 99),
)
def test_value_and_gradient_equal_enumeration_and_finite_differences(sizes, count, seed):
    random = np.random.default_rng(seed)
    rows, row_weights = (
        random.integers(sizes, size=(count, len(sizes))),
        random.uniform(1, 3, count),
    )
    features = random_features(sizes, 10, random)
    scores = brute_force(rows, sizes, features)
    columns = list(np.ascontiguousarray(rows.T, np.uint8))
    found = pseudo_log_likelihoods(sizes, features, columns, Context(2))
    assert found == pytest.approx(scores(features.weights), abs=1e-10)

    fit = trainer_of(rows, sizes, row_weights).fit(features, Penalty(), NO_STEPS)
    assert fit.loss == pytest.approx(-row_weights @ found, rel=1e-5, abs=1e-9)
    differences = [
        row_weights @ (scores(features.weights - step) - scores(features.weights + step)) / 2e-5
        for step in 1e-5 * np.eye(len(features))
    ]
    assert fit.gradient == pytest.approx(differences, rel=1e-5, abs=2e-4)


def test_a_column_of_hundreds_of_states():
    random, sizes = np.random.default_rng(0), [300, 2]
    rows = random.integers(sizes, size=(20, 2))
    features = FeatureArrays.of([[(0, rows[0, 0]), (0, 299), (1, 1)], [(0, rows[1, 0])]], [2, -1])
    fit = trainer_of(rows, sizes).fit(features, Penalty(), NO_STEPS)
    assert fit.loss == pytest.approx(-brute_force(rows, sizes, features)(features.weights).sum())


@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0, 5), (12, 0), (8, 1)])
def test_fitted_weights_meet_the_conditions_of_a_maximum(l1, l2):
    random, sizes = np.random.default_rng(1), [2, 3, 2, 4]
    rows = np.minimum(random.integers(sizes, size=(300, 4)), random.integers(1, 4, size=(300, 1)))
    alone = FeatureArrays.of([[(v, 1)] for v in range(4)], np.zeros(4))
    features = distinct(FeatureArrays.joined([alone, random_features(sizes, 14, random)]))
    fit = trainer_of(rows, sizes).fit(features, Penalty(l1, l2), EXACT)
    scores, weights, is_joint = (
        brute_force(rows, sizes, features),
        fit.features.weights,
        orders(features) > 1,
    )
    slopes = [
        np.sum(scores(weights + s) - scores(weights - s)) / 2e-5
        for s in 1e-5 * np.eye(len(weights))
    ]
    slopes -= np.maximum(l2 * is_joint, FAINT_RIDGE) * weights
    is_zero = weights == 0
    assert slopes[~is_zero] == pytest.approx((l1 * is_joint * np.sign(weights))[~is_zero], abs=2e-3)
    assert (np.abs(slopes[is_zero]) <= l1 + 2e-3).all()
    assert is_zero.sum() >= (l1 > 0)


def test_threads_kernels_and_lack_of_memory_change_nothing(monkeypatch):
    random, sizes = np.random.default_rng(2), [2] * 14
    rows = random.integers(2, size=(6000, 14))
    # Enough contexts for several layers of one group.
    features = random_features(sizes, 6000, random).with_weights(np.zeros(6000))

    def fitted(**options):
        fit = trainer_of(rows, sizes, **options).fit(features, Penalty(1, 1), Precision(0, 2))
        return fit.features.weights.tobytes()

    expected = fitted()
    assert fitted(threads=3) == fitted(memory_limit=3e6) == expected
    for name in supported_kernels()[1:]:
        monkeypatch.setenv("PGMKIT_KERNELS", name)
        assert fitted() == expected


def test_regressions_reach_the_objective_of_a_general_optimiser():
    random, l1 = np.random.default_rng(3), 4.0
    rows = (random.normal(size=(400, 10)) + random.normal(size=(400, 1)) > 0.7).astype(int)

    def least(column):
        others = np.delete(rows, column, axis=1)
        terms = np.column_stack([np.ones(len(rows)), others, -others])
        slopes = np.r_[0, np.full(18, l1)]

        def loss(point):
            logits = terms @ point
            value = np.sum(np.logaddexp(0, logits) - rows[:, column] * logits) + slopes @ point
            return value, terms.T @ (1 / (1 + np.exp(-logits)) - rows[:, column]) + slopes

        bounds = [(None, None)] + [(0, None)] * 18
        return minimize(loss, np.zeros(19), jac=True, bounds=bounds, tol=1e-12).fun

    fit = next(regressions(trainer_of(rows, [2] * 10), [l1]))
    objective = fit.loss + l1 * np.abs(fit.features.weights[orders(fit.features) > 1]).sum()
    assert objective == pytest.approx(sum(map(least, range(10))), rel=1e-5)


@pytest.mark.parametrize("objective", ["pseudo_likelihood", "likelihood"])
def test_a_saturated_model_has_the_odds_ratio_of_its_table(objective):
    rows = pk.Dataset({"b": [0, 1, 0, 1], "a": list("xxyy")}, weights=[4000, 1000, 2000, 3000])
    features = [pk.Feature({"a": "y"}), pk.Feature({"b": 1}), pk.Feature({"a": "y", "b": 1}, 9)]
    net = pk.fit_markov(features, rows, objective=objective)
    assert [f.weight for f in net.features] == pytest.approx(np.log([1 / 2, 1 / 4, 6]), abs=1e-3)
    assert net.learning.objective == objective
    again = pk.fit_markov(net, rows, objective=objective, l1=1e4)
    assert again.features[2].weight == 0
    assert again.query("b")[1] == pytest.approx(0.4, abs=1e-3)


def test_fitting_refuses_bad_input():
    net = pk.MarkovNetwork({"a": [0, 1]}, [pk.Feature({"a": 1})])
    with pytest.raises(pk.DataError, match="known states"):
        pk.fit_markov(net, {"a": [0, 1, 2]})
    with pytest.raises(pk.DataError, match="missing values"):
        pk.fit_markov(net, {"a": [0, 1, None]})
    with pytest.raises(pk.Error, match="'c'"):
        pk.fit_markov([pk.Feature({"c": 1})], {"a": [0, 1]})
    assert pk.fit_markov([], {"a": [0, 1]}).features == ()


def test_shortening_drops_each_whole_condition_in_turn():
    longer = FeatureArrays.of([[(0, 1), (2, 0), (2, 3)], [(2, 1), (3, 0), (4, 0)]], [1, 1])
    shorter = shortened(longer)
    assert shorter.starts.tolist() == [0, 2, 3, 5, 7, 9]
    assert shorter.variables.tolist() == [2, 2, 0, 3, 4, 2, 4, 2, 3]
    assert shorter.states.tolist() == [0, 3, 1, 0, 0, 1, 0, 1, 0]
