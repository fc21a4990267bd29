"""Effects with unobserved nodes, against every set of nodes and against the true network."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk

FRONT = pk.DAG("u x m y".split(), [("u", "x"), ("x", "m"), ("m", "y"), ("u", "y")])  # noqa: SIM905


def subsets(names):
    return itertools.chain(*(itertools.combinations(names, n) for n in range(len(names) + 1)))


def cut(dag, tails):
    return pk.DAG(dag.nodes, [arc for arc in dag.arcs if arc[0] not in tails])


def has_a_door(dag, observed):
    """Pearl's two criteria, to the letter."""
    below = dag.descendants("x")
    back = (z for z in subsets(observed) if set(z).isdisjoint(below))
    return any(cut(dag, "x").d_separated("x", "y", z) for z in back) or any(
        "y" not in cut(dag, m).descendants("x")
        and cut(dag, "x").d_separated("x", m)
        and cut(dag, m).d_separated(m, "y", "x")
        for m in list(subsets(observed))[1:]
    )


@settings(max_examples=60)
@given(st.integers(0, 100_000))
def test_a_door_is_found_if_there_is_one_and_gives_the_true_effect(seed):
    random, names = np.random.default_rng(seed), list("uzxmny")
    chances = {"ux": 0.8, "uy": 0.8, "xm": 0.9, "my": 0.9, "xy": 0.15, "um": 0.1, "un": 0.2}
    pairs = itertools.combinations(names, 2)
    dag = pk.DAG(names, [(a, b) for a, b in pairs if random.random() < chances.get(a + b, 0.45)])
    parents = {name: dag.parents(name) for name in names}
    tables = {n: random.dirichlet([2, 2], (2,) * len(parents[n])) for n in names}
    truth = pk.BayesianNetwork.from_tables(dict.fromkeys(names, (0, 1)), parents, tables)
    cells = dict(zip(names[1:], np.indices((2,) * 5).reshape(5, -1), strict=True))
    population = cells | {"w": 1000 * truth.query(names[1:]).values.ravel()}
    data = pk.Dataset(population, weights="w")
    try:
        found = pk.estimate_effect(data, "x", "y", dag, unobserved="u", prior=None)
    except pk.Unidentified:
        assert not has_a_door(dag, "zmn")
        with pytest.raises(pk.Unidentified, match="Neither the back door nor the front door"):
            truth.effect("x", "y", unobserved="u")
        return
    expected = truth.effect("x", "y", unobserved="u")
    assert found.identification == expected.identification
    assert found.treated.values == pytest.approx(expected.treated.values)
    assert found.values == pytest.approx(expected.values)


def confounded(rows=4000):
    random = np.random.default_rng(0)
    u, *noise = random.normal(size=(4, rows))
    x = u + noise[0]
    m = 0.8 * x + noise[1]
    return {"x": x, "m": m, "y": 0.5 * m + 2 * u + noise[2]}


def test_the_front_door_on_numbers():
    data = confounded()
    found = pk.estimate_effect(data, "x", "y", FRONT, unobserved="u")
    assert found.mean == pytest.approx(0.4, abs=0.06)  # a regression of y on x gives 1.4
    assert "by the front door through m" in repr(found)
    latent = pk.fit(FRONT, data, latent={"u": "continuous"}, cpdag=FRONT)
    assert latent.effect("x", "y").identification == found.identification
    assert latent.effect("x", "y").mean == pytest.approx(found.mean, abs=0.005)
    with pytest.raises(pk.OptionError, match="'u'"):
        latent.adjustment_set("x", "y")
    assert latent.adjustment_set("x", "y", unobserved=()) == ("u",)


def test_a_latent_confounder_without_a_door():
    bow = pk.DAG(["u", "x", "y"], [("u", "x"), ("u", "y"), ("x", "y")])
    data = {"x": [0, 0, 1, 1] * 9, "y": [0, 1, 1, 1] * 9}
    net = pk.fit(bow, data, latent={"u": 2}, cpdag=bow, restarts=0)
    with pytest.raises(pk.Unidentified, match="without 'u'") as caught:
        net.effect("x", "y")
    assert caught.value.arcs == ()
    assert "assumed form of the latent u" in repr(net.effect("x", "y", unobserved=()))


def test_a_given_node_may_open_a_back_door():
    arcs = [("u", "x"), ("u", "c"), ("v", "c"), ("v", "y"), ("x", "y")]
    dag = pk.DAG(list("uvcxy"), arcs)
    net = pk.fit(dag, dict.fromkeys(dag.nodes, [0, 1] * 9), cpdag=dag)
    assert net.effect("x", "y", unobserved="u").identification.adjusted == ()
    assert net.effect("x", "y", given={"c": 1}, unobserved="u").identification.adjusted == ("v",)
    with pytest.raises(pk.Unidentified):
        net.effect("x", "y", given={"c": 1}, unobserved=["u", "v"])


def test_bad_calls_are_refused():
    data = confounded(50)
    with pytest.raises(pk.DataError, match="unobserved="):
        pk.estimate_effect(data, "x", "y", FRONT)
    with pytest.raises(pk.OptionError, match="cannot be unobserved"):
        pk.estimate_effect(data, "x", "y", FRONT, unobserved=["u", "y"])
    trial = pk.Dataset(data, interventions={"x": np.arange(50) < 9})
    with pytest.raises(pk.DataError, match="nothing was set"):
        pk.estimate_effect(trial, "x", "y", FRONT, unobserved="u")


def test_do_is_refused_without_a_door():
    bow = pk.DAG(["u", "x", "y"], [("u", "x"), ("u", "y"), ("x", "y")])
    data = {"x": [0, 0, 1, 1] * 9, "y": [0, 1, 1, 1] * 9}
    net = pk.fit(bow, data, latent={"u": 2}, cpdag=bow, restarts=0)
    for do in {"x": 1}, {"x": {0: 0.5, 1: 0.5}}:
        with pytest.raises(pk.Unidentified, match="Neither the back door"):
            net.query("y", do=do)
    with pytest.raises(pk.Unidentified, match="Neither the back door"):
        net.predict(pk.Dataset(data, interventions={"x": [True] * 36}), "y")
    with pytest.raises(pk.Unidentified, match="Neither the back door"):
        net.sample(10, do={"x": 1})
    fitted = dict(zip(net.states["u"], net.query("u").values, strict=True))
    assumed = net.sample(5000, do={"x": 1, "u": fitted}).codes("y").mean()
    assert assumed == pytest.approx(net.effect("x", "y", unobserved=()).treated[1], abs=0.03)
    assert "Neither the back door" in net.explore()._repr_html_()
    assert net.query("x", do={"y": 1})[1] == pytest.approx(0.5, abs=0.01)


def test_a_latent_node_with_too_few_states_is_not_a_front_door():
    data = confounded(300)
    net = pk.fit(FRONT, data, latent={"u": 2}, cpdag=FRONT, restarts=0, score="bic")
    with pytest.raises(pk.Unidentified, match=r"truly has 2 states.*estimate_effect"):
        net.effect("x", "y", values=(0, 1))
    with pytest.raises(pk.Unidentified, match="truly has 2 states"):
        net.query("y", do={"x": 1})
    signs = {name: column > 0 for name, column in confounded().items()}
    net = pk.fit(FRONT, signs, latent={"u": 2}, cpdag=FRONT)
    expected = pk.estimate_effect(signs, "x", "y", FRONT, unobserved="u")
    assert net.effect("x", "y").values == pytest.approx(expected.values, abs=0.01)
    assert net.query("y", do={"x": True}).values == pytest.approx(expected.treated.values, abs=0.01)
