"""Both exact methods against the whole joint table, on small networks with zeros."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from pgmkit.base.context import Context
from pgmkit.inference.engine import Evidence
from pgmkit.inference.exact import ExactEngine, JunctionTree
from pgmkit.inference.factors import Factors

seeds, methods = st.integers(0, 10**6), st.sampled_from(["auto", "junction_tree", "elimination"])


def network_with_zeros(random):
    sizes = random.integers(1, 4, random.integers(1, 9))
    names = [f"v{index}" for index in range(len(sizes))]
    parents, tables = {}, {}
    for child, name in enumerate(names):
        chosen = random.permutation(child)[: random.integers(4)]
        table = random.random([*sizes[chosen], sizes[child]])
        table[(table < 0.3) & (table < table.max(axis=-1, keepdims=True))] = 0
        parents[name] = [names[parent] for parent in chosen]
        tables[name] = table / table.sum(axis=-1, keepdims=True)
    states = {name: tuple(range(size)) for name, size in zip(names, sizes, strict=True)}
    return pk.BayesianNetwork.from_tables(states, parents, tables), names


def joint_table(net, names, seen, do=None):
    operands = []
    for axis, name in enumerate(names):
        states = net.states[name]
        if do and name in do:
            operands += [np.equal(states, do[name]) * 1.0, [axis]]
        else:
            operands += [net.table(name), [*map(names.index, net.dag.parents(name)), axis]]
        if isinstance(value := seen.get(name), dict):
            operands += [np.array(list(value.values())), [axis]]
        elif value is not None:
            operands += [np.equal(states, value) * 1.0, [axis]]
    return np.einsum(*operands, range(len(names)))


def summed(joint, names, targets):
    return np.einsum(joint, range(len(names)), [names.index(name) for name in targets])


def random_question(random, net, names):
    seen, do = {}, {}
    for name, kind in zip(names, random.integers(8, size=len(names)), strict=True):
        states = net.states[name]
        if kind < 3:
            (do if kind == 0 else seen)[name] = int(random.choice(states))
        elif kind == 3:
            seen[name] = dict(zip(states, 3 * random.random(len(states)), strict=True))
    return seen, do


@given(seeds, methods)
def test_single_questions(seed, method):
    random = np.random.default_rng(seed)
    net, names = network_with_zeros(random)
    for _ in range(4):
        seen, do = random_question(random, net, names)
        targets = random.permutation(names)[: random.integers(1, 4)].tolist()
        joint = joint_table(net, names, seen, do)
        assert np.exp(net.log_evidence(seen, do, method=method)) == pytest.approx(joint.sum())
        if not joint.any():
            for query, first in (
                (net.query, [targets]),
                (net.most_probable, []),
                (net.sample, [3]),
            ):
                with pytest.raises(pk.ImpossibleEvidence):
                    query(*first, seen, do, method=method)
            continue
        part = summed(joint, names, targets)
        answer = net.query(targets, seen, do, method=method)
        np.testing.assert_allclose(answer.values, part / part.sum(), rtol=1e-10)
        best = net.most_probable(seen, do, method=method)
        assert joint[tuple(best.values())] == pytest.approx(joint.max(), rel=1e-10)
        best = net.most_probable(seen, do, targets=targets, method=method)
        assert part[tuple(best.values())] == pytest.approx(part.max(), rel=1e-10)


@given(seeds, methods)
def test_batches(seed, method):
    random = np.random.default_rng(seed)
    net, names = network_with_zeros(random)
    drawn = net.sample(11, seed=seed)
    rows = {
        name: [int(c) if random.random() < 0.5 else None for c in drawn.codes(name)]
        for name in names
    }
    marginals, filled = net.marginals(rows, method=method), net.impute(rows, method=method)
    logs = net.log_likelihood(rows, method=method)
    for row in range(11):
        joint = joint_table(net, names, {name: rows[name][row] for name in names})
        assert logs[row] == pytest.approx(np.log(joint.sum()), abs=1e-10)
        assert joint[tuple(filled.codes(name)[row] for name in names)] == pytest.approx(joint.max())
        expected = np.concatenate([summed(joint, names, [name]) for name in names]) / joint.sum()
        found = np.concatenate([marginals[name][row] for name in names])
        np.testing.assert_allclose(found, expected, rtol=1e-10)


@given(seeds)
def test_samples_given_evidence(seed):
    random = np.random.default_rng(seed)
    net, names = network_with_zeros(random)
    seen, do = random_question(random, net, names)
    while not (joint := joint_table(net, names, seen, do)).any():
        seen.popitem()
    drawn, counts = net.sample(5000, seen, do), np.zeros(joint.shape)
    np.add.at(counts, tuple(map(drawn.codes, names)), 1)
    expected = 5000 * joint / joint.sum()
    assert not counts[joint == 0].any()
    assert (abs(counts - expected) < 5 * np.sqrt(expected) + 3).all()
    shorter = net.sample(2100, seen, do, threads=1)
    assert all((shorter.codes(name) == drawn.codes(name)[:2100]).all() for name in names)


@pytest.mark.parametrize("method", ["junction_tree", "elimination"])
def test_undirected_factors_that_do_not_sum_to_one(method):
    scopes = list(itertools.combinations(range(4), 2))  # the fifth variable is in none
    tables = list(1e200 * np.random.default_rng(0).random((6, 3, 3)))
    engine = ExactEngine(method, JunctionTree(Factors([3] * 5, scopes, tables, False)))
    joint = np.einsum("ab,ac,ad,bc,bd,cd->abcd", *(table / 1e200 for table in tables))
    evidence, context = Evidence({1: 2}), Context(1, 1e9)
    first = joint[:, 2].sum(axis=(1, 2))
    assert engine.query([0], evidence, context).values == pytest.approx(first / first.sum())
    assert engine.query([4], evidence, context).values == pytest.approx([1 / 3] * 3)
    assert np.exp(engine.log_evidence(evidence, context).values) == pytest.approx(
        first.sum() / joint.sum()
    )
