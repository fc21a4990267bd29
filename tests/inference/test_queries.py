"""Questions that other tools get wrong, bad input, and what a result may not depend on."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk
from pgmkit._core.score import supported_kernels
from pgmkit.base.context import Context
from pgmkit.inference.exact import JunctionTree
from pgmkit.inference.factors import Factors

each_method = pytest.mark.parametrize("method", ["junction_tree", "elimination"])
ASIA = pk.examples.asia()


def binary(parents, tables):
    return pk.BayesianNetwork.from_tables(dict.fromkeys(tables, (0, 1)), parents, tables)


@each_method
@pytest.mark.parametrize("count", [120, 2400])
def test_many_children_that_cancel(count, method):
    names, table = [f"c{index:04}" for index in range(count)], [[0.001, 0.999], [0.002, 0.998]]
    tables = {name: table if 2 * index < count else table[::-1] for index, name in enumerate(names)}
    net = binary(dict.fromkeys(names, ("class",)), tables | {"class": [0.3, 0.7]})
    seen, rows = dict.fromkeys(names, 0), {name: [0] * 3 for name in names}
    assert net.query("class", seen, method=method).values == pytest.approx([0.3, 0.7], rel=1e-12)
    assert net.marginals(rows, method=method)["class"][:, 0] == pytest.approx([0.3] * 3, rel=1e-12)
    assert net.log_likelihood(rows, method=method) == pytest.approx(
        [count / 2 * math.log(2e-6)] * 3
    )


@each_method
def test_a_state_too_unlikely_for_a_double_can_be_the_only_one_left(method):
    tables = dict.fromkeys("abcd", ((1e-200, 1), (0.5, 0.5))) | {"z": np.eye(2)}
    net = binary(dict.fromkeys(tables, ("root",)), tables | {"root": [0.5, 0.5]})
    seen = dict.fromkeys(tables, 0)
    assert net.query("root", seen, method=method)[0] == 1
    assert net.most_probable(seen, method=method)["root"] == 0
    assert net.log_evidence(seen, method=method) == pytest.approx(
        math.log(0.5) - 800 * math.log(10)
    )


@each_method
def test_impossible_evidence_about_any_node(method):
    net = binary({"B": ["A"]}, {"A": [0.5, 0.5], "B": np.eye(2), "apart": [0.5, 0.5]})
    for target in net.states:
        with pytest.raises(pk.ImpossibleEvidence, match="A = 0, B = 1"):
            net.query(target, {"A": 0, "B": 1}, method=method)
    rows = {"A": [0, 0, 1, 1], "B": [0, 1, None, 0]}
    for query, more in ((net.marginals, []), (net.impute, []), (net.predict, ["apart"])):
        with pytest.raises(pk.ImpossibleEvidence, match="rows 2, 4"):
            query(rows, *more, method=method)


def test_do_with_evidence():
    copy, both = [[1, 0], [0.3, 0.7]], [[[1, 0], [1, 0]], [[1, 0], [0, 1]]]
    parents = {"X": ["Z"], "W": ["Z"], "Y": ["X", "W"]}
    net = binary(parents, {"Z": [0.5, 0.5], "X": copy, "W": copy, "Y": both})
    assert net.query("Y", given={"W": 1}, do={"X": 1})[1] == 1


def test_the_most_probable_chain_needs_no_joint_table():
    names, shift = [f"x{index}" for index in range(20)], 0.1 + 0.5 * np.roll(np.eye(5), 1, axis=1)
    net = pk.BayesianNetwork.from_tables(
        dict.fromkeys(names, tuple(range(5))),
        {name: [names[index]] for index, name in enumerate(names[1:])},
        dict.fromkeys(names, shift) | {"x0": shift[4]},
    )
    assert list(net.most_probable(memory_limit=1e5).values()) == [*range(5)] * 4
    with pytest.raises(pk.TooLarge, match="joint distribution of 20"):
        net.query(names)


def test_predictions_keep_the_order_and_ignore_the_target():
    frame = pd.DataFrame(
        {"lung": ["?", "no", None], "either": ["no", "yes", "no"]}, index=[9, 3, 5]
    )
    assert ASIA.predict(frame, "lung").tolist() == ["no", "yes", "no"]
    assert ASIA.predict(frame.loc[[3], ::-1], "lung").tolist() == ["yes"]
    assert len(ASIA.predict(frame[:0], "lung")) == 0


def test_unseen_states_and_columns():
    rows = {"xray": ["yes", "blurred"]}
    with pytest.raises(pk.DataError, match=r"'xray' has 'blurred' in row 2.*'yes'"):
        ASIA.marginals(rows)
    prior = ASIA.query("lung", {"xray": "blurred", "smoke": None}, unseen="missing")
    assert prior["yes"] == pytest.approx(0.055)
    assert ASIA.marginals(rows, unseen="missing")["lung"][1] == pytest.approx(prior.values)
    with pytest.warns(pk.DataWarning, match="'X-ray' is meant"):
        ASIA.predict({"smoke": ["no"], "X-ray": ["yes"]}, "lung")
    with pytest.raises(pk.DataError, match="no column for any"):
        ASIA.log_likelihood(np.zeros((2, 8)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": {"xrai": "yes"}}, "did you mean 'xray'"),
        ({"given": {"xray": "Yes"}}, "no state 'Yes'"),
        ({"given": {"xray": [0.2, 0.8]}}, "dict of weights"),
        ({"given": {"xray": {"yes": -1}}}, "zero or more"),
        ({"given": {"xray": "no"}, "do": {"xray": "yes"}}, "disagree"),
        ({"given": ["xray"]}, "must be a dict"),
        ({"method": "junction"}, "did you mean 'junction_tree'"),
        ({"unseen": "drop"}, "unseen must be"),
    ],
)
def test_bad_questions(options, message):
    with pytest.raises(pk.Error, match=message):
        ASIA.query("lung", **options)


def test_answers_are_frozen_and_picklable():
    answer = pickle.loads(pickle.dumps(ASIA.query(["smoke", "lung"])))
    assert answer["yes", "yes"] == dict(answer.items())["yes", "yes"] == pytest.approx(0.05)
    assert not answer.values.flags.writeable
    assert "Exact" in repr(answer)


def test_columns_of_two_bytes():
    states = dict.fromkeys("ab", tuple(range(300)))
    net = pk.BayesianNetwork.from_tables(
        states, {"b": ["a"]}, {"a": [1 / 300] * 300, "b": np.eye(300)}
    )
    for method in ("junction_tree", "elimination"):
        filled = net.impute({"a": [255, None, 7], "b": [None, 299, None]}, method=method)
        assert filled.codes("a").tolist() == filled.codes("b").tolist() == [255, 299, 7]


def test_threads_kernels_and_batch_size_change_nothing(monkeypatch):
    net = pk.examples.random_network(60, seed=1)
    rows = net.sample(500).to_pandas().mask(np.random.default_rng(0).random((500, 60)) < 0.7)

    def marginals(model, part, threads):
        return np.hstack([*model.marginals(part, threads=threads, method="junction_tree").values()])

    with ThreadPoolExecutor(3) as pool:  # the first use too
        results = list(pool.map(marginals, [net] * 3, [rows] * 3, [1, 2, 3]))
    for kernels in supported_kernels():
        monkeypatch.setenv("PGMKIT_KERNELS", kernels)
        results.append(marginals(pickle.loads(pickle.dumps(net)), rows, 1))
    assert all(np.array_equal(result, results[0]) for result in results)
    assert np.array_equal(marginals(net, rows[:1], 1), results[0][:1])


def test_a_hub_with_many_children_is_planned_in_time():
    """A plan that took quadratic time would need about a minute."""
    children = 80_000
    scopes = [[0], *([0, child] for child in range(1, children + 1))]
    tables = [np.array([0.3, 0.7]), *[np.array([[0.9, 0.1], [0.2, 0.8]])] * children]
    tree = JunctionTree(Factors([2] * len(scopes), scopes, tables, True))
    assert tree.terms(Context(1, 1e9)) < 10 * children


def test_a_few_questions_do_not_plan_a_large_tree(monkeypatch):
    net = pk.examples.random_network(300, states=2, mean_parents=2)
    names, drawn = net.dag.topological_order(), net.sample(3).to_pandas()
    monkeypatch.delattr("pgmkit.inference.exact.native.Plan")
    assert net.query(names[0]).values == pytest.approx(net.table(names[0]))
    assert np.isfinite(net.log_likelihood(drawn[list(names[5:])])).all()


def test_a_network_too_dense_to_compile():
    net = pk.examples.random_network(300, states=2, mean_parents=3, concentration=20)
    names, drawn = net.dag.topological_order(), net.sample(5).to_pandas()
    with pytest.raises(pk.TooLarge, match=r"needs .*method='likelihood_weighting'"):
        net.marginals(drawn[[names[0]]])
    assert len(net.predict(drawn, names[0])) == 5  # the rest is observed
    seen = {name: drawn[name][0] for name in names[-100:]}
    with pytest.warns(pk.InferenceWarning, match="approximation"):
        answer = net.query(names[0], seen, samples=2000, memory_limit=1e6)
    assert not answer.exact
    assert "Approximate" in repr(answer)


@pytest.mark.filterwarnings("ignore:builtin type:DeprecationWarning")
@pytest.mark.parametrize("name", ["alarm", "hailfinder", "win95pts"])
def test_public_networks_against_pyagrum(name, shared):
    gum = pytest.importorskip("pyagrum")
    net = pk.load(shared / "data" / "networks" / f"{name}.bif.gz")
    peer = gum.BayesNet()
    for node, states in net.states.items():
        peer.add(gum.LabelizedVariable(node, "", len(states)))
    for node in net.states:
        for parent in reversed(net.dag.parents(node)):
            peer.addArc(parent, node)
        peer.cpt(node).fillWith(net.table(node).ravel().tolist())
    drawn = net.sample(1)
    seen = {node: int(drawn.codes(node)[0]) for node in net.dag.nodes[::5]}
    engine = gum.LazyPropagation(peer)
    engine.setEvidence(seen)
    rows = {node: [net.states[node][code]] for node, code in seen.items()}
    for method in ("junction_tree", "elimination"):
        for node, found in net.marginals(rows, method=method).items():
            assert found[0] == pytest.approx(engine.posterior(node).toarray(), abs=1e-9)


@pytest.mark.parametrize("text", ["smoke,age\nyes,1\n,\n\nno,2\nNA,\n\n", "smoke\nyes\n\nno\n\n"])
def test_a_row_of_missing_values_in_a_file_keeps_its_place(text, tmp_path):
    (tmp_path / "rows.csv").write_text(text)
    assert ASIA.marginals(tmp_path / "rows.csv")["smoke"][:, 0] == pytest.approx([1, 0.5, 0, 0.5])


def test_rows_that_may_be_misread_give_a_warning():
    net = binary({"1": ["0"]}, {"0": [0.3, 0.7], "1": [[0.9, 0.1], [0.1, 0.9]]})
    assert net.predict(np.array([[0], [1]]), "1").tolist() == [0, 1]
    with pytest.warns(pk.DataWarning, match="one column short"):
        net.predict(np.array([[0], [1]]), "0")
