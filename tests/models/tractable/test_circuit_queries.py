"""Every query on a circuit against the whole joint table, and on rows too long for a double."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from inference.test_enumeration import joint_table, random_question, summed
from models.tractable.circuit_models import naive_bayes, random_model
from pgmkit.models.tractable import engine
from pgmkit.models.tractable.network import TractableNetwork

seeds = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def asia():
    return TractableNetwork.from_network(pk.examples.asia())


def with_missing(drawn, random, share=0.5):
    return {
        name: [int(code) if random.random() > share else None for code in drawn.codes(name)]
        for name in drawn.names
    }


@given(seeds)
def test_single_questions(seed):
    random = np.random.default_rng(seed)
    net, tables, names = random_model(random)
    for _ in range(3):
        seen = random_question(random, tables, names)[0]
        targets = random.permutation(names)[: random.integers(1, 5)].tolist()
        joint = joint_table(tables, names, seen)
        assert np.exp(net.log_evidence(seen)) == pytest.approx(joint.sum(), rel=1e-10, abs=0)
        if not joint.any():
            for query, first in (
                (net.query, [targets]),
                (net.most_probable, []),
                (lambda seen, chosen=targets: net.most_probable(seen, targets=chosen), []),
                (net.sample, [3]),
                (net.probability_at_least, [0, {}]),
            ):
                with pytest.raises(pk.ImpossibleEvidence):
                    query(*first, seen)
            continue
        part, answer = summed(joint, names, targets), net.query(targets, seen)
        np.testing.assert_allclose(answer.values, part / part.sum(), rtol=1e-10)
        assert (answer.exact, answer.method) == (True, "circuit")
        best = net.most_probable(seen)
        assert joint[tuple(map(best.get, names))] == pytest.approx(joint.max(), rel=1e-10)
        best = net.most_probable(seen, targets=targets)
        assert part[tuple(best.values())] == pytest.approx(part.max(), rel=1e-10)

        marks = [random.random(size) < 0.5 for size in part.shape]
        conditions = dict(zip(targets, map(np.flatnonzero, marks), strict=True))
        holding = sum(mark[axis] for mark, axis in zip(marks, np.indices(part.shape), strict=True))
        for k in range(len(targets) + 2):
            expected = pytest.approx(part[holding >= k].sum() / part.sum(), rel=1e-10, abs=0)
            assert net.probability_at_least(k, conditions, seen) == expected


@given(seeds)
def test_batches(seed):
    random = np.random.default_rng(seed)
    net, tables, names = random_model(random)
    rows = with_missing(tables.sample(11, seed=seed), random, random.choice([0.1, 0.6]))
    asked = with_missing(tables.sample(11, seed=seed + 1), random, 0.7)
    marginals, filled, logs = net.marginals(rows), net.impute(rows), net.log_likelihood(rows)
    conditional, predicted = net.log_conditional(asked, rows), net.predict(rows, names[0])
    for row in range(11):
        seen = {name: rows[name][row] for name in names}
        joint = joint_table(tables, names, seen)
        assert logs[row] == pytest.approx(np.log(joint.sum()), abs=1e-10)
        assert joint[tuple(filled.codes(name)[row] for name in names)] == pytest.approx(joint.max())
        expected = np.concatenate([summed(joint, names, [name]) for name in names]) / joint.sum()
        found = np.concatenate([marginals[name][row] for name in names])
        np.testing.assert_allclose(found, expected, rtol=1e-10)
        cells = tuple(slice(None) if asked[x][row] is None else asked[x][row] for x in names)
        assert np.exp(conditional[row]) == pytest.approx(
            joint[cells].sum() / joint.sum(), abs=0, rel=1e-9
        )
        first = summed(joint_table(tables, names, seen | {names[0]: None}), names, names[:1])
        assert first[predicted[row]] == pytest.approx(first.max())


@given(seeds)
def test_samples_given_evidence(seed):
    random = np.random.default_rng(seed)
    net, tables, names = random_model(random)
    seen = random_question(random, tables, names)[0]
    while not (joint := joint_table(tables, names, seen)).any():
        seen.popitem()
    drawn, counts = net.sample(5000, seen), np.zeros(joint.shape)
    np.add.at(counts, tuple(map(drawn.codes, names)), 1)
    expected = 5000 * joint / joint.sum()
    assert not counts[joint == 0].any()
    assert (abs(counts - expected) < 5 * np.sqrt(expected) + 3).all()
    shorter = net.sample(2100, seen, threads=1)
    assert all((shorter.codes(name) == drawn.codes(name)[:2100]).all() for name in names)


def test_hundreds_of_states():
    random = np.random.default_rng(0)
    prior, table = random.dirichlet(np.ones(300)), random.dirichlet(np.ones(260), 300)
    net, joint = naive_bayes(prior, [table]), prior[:, None] * table
    assert net.size == 300 + 300 * 260
    rows = {"class": [None, 299, None, 255], "x0": [259, None, 255, None]}
    assert np.exp(net.log_likelihood(rows)) == pytest.approx(
        [joint[:, 259].sum(), prior[299], joint[:, 255].sum(), prior[255]]
    )
    assert net.impute(rows).codes("x0").tolist() == [
        259,
        table[299].argmax(),
        255,
        table[255].argmax(),
    ]
    np.testing.assert_allclose(net.query(["x0", "class"]).values, joint.T)
    assert set(net.sample(9, {"class": 299}).codes("class")) == {299}


def test_evidence_that_pulls_far_each_way_in_turn():
    """Halfway, one class is 1e-1800 times as likely as the other, which no scaling can hold."""
    one_way = np.array([[1e-6, 1 - 1e-6], [1e-3, 1 - 1e-3]])
    net = naive_bayes([0.3, 0.7], [one_way] * 600 + [one_way[::-1]] * 600)
    seen = {f"x{index}": 0 for index in range(1199)}
    rows = {name: [0] * 5 for name in seen} | {"x1199": [0, 0, 0, 0, None]}
    assert net.marginals(rows)["class"][0] == pytest.approx([0.3, 0.7])
    assert net.log_likelihood(rows)[0] == pytest.approx(600 * math.log(1e-9))
    assert net.impute(rows).codes("class").tolist() == [1] * 5
    last = (0.3e-3 + 0.7e-3) / (0.3 + 700)
    assert net.query(["class", "x1199"], seen).values[:, 0].sum() == pytest.approx(last)
    assert net.probability_at_least(1, {"x1199": 0}, seen) == pytest.approx(last)
    drawn = net.sample(2000, seen | {"x1199": 0})
    assert drawn.codes("class").mean() == pytest.approx(0.7, abs=0.04)
    assert net.query(
        "class", {"x0": {0: 1e308, 1: 1e308}, "x1": {0: 1e-320, 1: 1e-320}}
    ).values == pytest.approx([0.3, 0.7])


def test_a_count_keeps_its_precision_in_the_tail():
    net = naive_bayes([1.0], [[[0.99, 0.01]]] * 100)
    conditions = {f"x{index}": 1 for index in range(100)}
    for k in (1, 50, 99):
        tail = sum(math.comb(100, j) * 0.01**j * 0.99 ** (100 - j) for j in range(k, 101))
        assert net.probability_at_least(k, conditions) == pytest.approx(tail, rel=1e-10, abs=0)


def test_best_states_of_every_other_link_in_a_chain(monkeypatch):
    names = [f"v{index:03}" for index in range(200)]
    tables = np.random.default_rng(0).dirichlet(np.ones(5), (200, 5))
    chain = pk.BayesianNetwork.from_tables(
        {name: list("abcde") for name in names},
        {child: [parent] for parent, child in itertools.pairwise(names)},
        dict(zip(names, [tables[0, 0], *tables[1:]], strict=True)),
    )
    net = TractableNetwork.from_network(chain)
    assert net.most_probable(targets=names[::2]) == chain.most_probable(targets=names[::2])
    monkeypatch.setattr(engine, "_MAX_SEARCH_STEPS", 0)
    hidden_class = naive_bayes(
        np.full(40, 1 / 40), np.random.default_rng(0).dirichlet([300, 300], (60, 40))
    )
    with pytest.raises(pk.TooLarge, match="method='elimination'"):
        hidden_class.most_probable(targets=[f"x{index}" for index in range(60)])


def test_no_answer_depends_on_threads_kernels_or_neighbouring_rows(monkeypatch):
    net = TractableNetwork.from_network(pk.examples.random_network(25, seed=1))
    frame = net.sample(600).to_pandas()
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.6)

    def answers(rows, **options):
        marginals = net.marginals(rows, **options).values()
        return np.column_stack([net.log_likelihood(rows, **options), *marginals])

    expected = answers(frame, threads=3)
    assert np.array_equal(answers(frame[5:6]), expected[5:6])
    monkeypatch.setenv("PGMKIT_KERNELS", "portable")
    assert np.array_equal(answers(frame, threads=1), expected)


def test_conditional_on_named_columns(asia):
    rows = pd.DataFrame({"lung": ["yes", "no"], "xray": ["yes", None], "smoke": ["no", "yes"]})
    expected = [
        asia.network.query("lung", {"xray": "yes", "smoke": "no"})["yes"],
        asia.network.query("lung", {"smoke": "yes"})["no"],
    ]
    for evidence in (["xray", "smoke"], rows.columns[1:], rows[["xray", "smoke"]]):
        assert np.exp(asia.log_conditional(rows, evidence)) == pytest.approx(expected)
    assert asia.log_conditional(rows, []) == pytest.approx(asia.log_likelihood(rows))


@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (lambda net: net.query("lung", do={"smoke": "yes"}), pk.OptionError, "causal"),
        (lambda net: net.sample(1, do={"smoke": "yes"}), pk.OptionError, "causal"),
        (lambda net: net.query("lung", method="circut"), pk.OptionError, "mean 'circuit'"),
        (lambda net: net.query("lung", memory_limit=100), pk.TooLarge, "memory_limit"),
        (lambda net: net.probability_at_least(-1, {}), pk.OptionError, "k must"),
        (lambda net: net.probability_at_least(1, ["lung"]), pk.OptionError, "dict"),
        (lambda net: net.probability_at_least(1, {"lung": "y"}), pk.DataError, "no state 'y'"),
        (lambda net: net.log_conditional({"lung": ["no"]}, "xray"), pk.DataError, "no such column"),
        (lambda net: net.log_conditional({"lung": ["no"]}, "xry"), pk.OptionError, "no node"),
        (
            lambda net: net.log_conditional({"lung": ["no"]}, {"tub": ["no"] * 2}),
            pk.DataError,
            "2 rows",
        ),
        (
            lambda net: net.log_conditional({"xray": ["no"]}, {"tub": ["yes"], "either": ["no"]}),
            pk.ImpossibleEvidence,
            "row 1",
        ),
    ],
)
def test_mistakes(asia, ask, error, message):
    with pytest.raises(error, match=message):
        ask(asia)


def test_another_method_goes_to_the_network(asia):
    answer = asia.query("lung", {"xray": "yes"}, method="elimination")
    assert answer.method == "elimination"
    assert answer.values == pytest.approx(asia.query("lung", {"xray": "yes"}).values)
