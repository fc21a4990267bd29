"""The default score's values, and how it works with the other options."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import pgmkit as pk
from pgmkit._core import score as native_score
from pgmkit.distributions import table_checks
from pgmkit.learning.structure.objective import Objective

ROWS = 600


def mixed(seed=0, rows=ROWS):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(5, rows))
    x, sex = noise[0], random.random(rows) < 0.4
    y = np.exp((x**2 + np.where(sex, x, -x)) / 3 + noise[1] / 2)
    return {
        "x": x,
        "sex": sex,
        "y": y,
        "rating": np.digitize(np.log(y) + noise[2] / 2, [-0.5, 0, 0.5, 1]),
        "kind": np.array(["p", "q", "r"])[np.digitize(x + noise[3], [-1, 0.5])],
        "other": np.exp(noise[4]),
    }


TABLE = mixed()
DATA = pk.Dataset(TABLE)


def gain(data, child, parents):
    return pk.local_score(data, child, parents) - pk.local_score(data, child)


def cost(terms, columns, rows=ROWS):
    tau, arc = math.log(rows) / 2, math.log(columns)
    block = tau + (terms - 1) / 2 + math.sqrt((terms - 1) * (tau + arc))
    return block + arc


def test_a_number_and_a_label_gain_what_least_squares_does():
    random = np.random.default_rng(1)
    codes = np.arange(ROWS) % 3
    y = codes / 2 + random.uniform(size=ROWS) * 3
    table = {"kind": np.array(["p", "q", "r"])[codes], "y": y}
    left = sum(y[codes == code].var() for code in range(3)) / 3 / y.var()
    fit = -ROWS / 2 * math.log(left) - 0.005 * ROWS * (1 - left) ** 2
    assert gain(table, "y", ["kind"]) == pytest.approx(fit - cost(2, 2) * ROWS / (ROWS - 4))
    assert gain(table, "kind", ["y"]) == pytest.approx(fit - cost(2, 2) * ROWS / (ROWS - 3))
    assert pk.local_score(table, "y") == pytest.approx(pk.local_score(table, "y", score="bic"))


def test_skewed_numbers_gain_what_their_normal_scores_do():
    a, noise = np.random.default_rng(2).normal(size=(2, ROWS))
    table = {"a": np.exp(2 * a), "b": -np.exp(-2 * (a + noise))}
    r = np.corrcoef([stats.norm.ppf((stats.rankdata(v) - 0.5) / ROWS) for v in table.values()])
    expected = -ROWS / 2 * math.log(1 - r[0, 1] ** 2) - cost(1, 2)
    assert gain(table, "b", ["a"]) == pytest.approx(expected, rel=0.02)


def test_linear_gaussian_tables_get_bic_and_the_prior():
    a, b, c = np.random.default_rng(3).normal(size=(3, ROWS))
    table = {"a": a, "b": a + b, "c": c}
    bic = pk.local_score(table, "b", ["a"], "bic")
    extra = cost(1, 3) * ROWS / (ROWS - 3) - math.log(ROWS) / 2
    assert pk.local_score(table, "b", ["a"]) == pytest.approx(bic - extra)


@pytest.mark.parametrize("rows", [20, 100, 3000])
def test_the_check_of_normality_passes_normal_tables(rows):
    random = np.random.default_rng(rows)
    tables = (random.normal(size=(rows, 12)) @ random.normal(size=(12, 12)) for _ in range(20))
    datasets = [pk.Dataset(dict(zip("abcdefghijkl", table.T, strict=True))) for table in tables]
    assert sum(table_checks.is_linear_gaussian(data, data.names) for data in datasets) >= 18


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("flaw", ["none", "missing", "skew", "stray", "curve", "spread", "ignored"])
def test_the_check_of_normality_finds_one_flaw_among_many_columns(flaw, threads):
    random = np.random.default_rng(0)
    table, weights = random.normal(size=(61, 2500)), None
    table[1:] += table[:-1] / 2
    x, noise = table[3], random.normal(size=2500)
    bent = {"curve": x**2 + noise, "spread": x * noise}
    if flaw in bent:
        table[60] = stats.norm.ppf((stats.rankdata(bent[flaw]) - 0.5) / 2500)
    elif flaw == "skew":
        table[60] = random.gamma(20, size=2500)
    elif flaw == "missing":
        table[random.random(table.shape) < 0.3] = np.nan
    elif flaw != "none":
        table[60, 7] = 12
        weights = np.arange(2500) != 7 if flaw == "ignored" else None
    table = (table + 1e6) * np.logspace(-200, 200, 61)[:, None]
    data = pk.Dataset({f"x{n}": column for n, column in enumerate(table)}, weights=weights)
    is_normal = table_checks.is_linear_gaussian(data, data.names, threads)
    assert is_normal == (flaw in ("none", "missing", "ignored"))


def test_the_check_of_normality_sees_a_curve_between_normal_margins():
    x, noise = np.random.default_rng(4).normal(size=(2, ROWS))
    y = stats.norm.ppf((stats.rankdata(x**2 + noise) - 0.5) / ROWS)
    assert len(pk.search({"x": x, "y": y}).dag.arcs) == 1


def test_codes_from_tables_show_no_order():
    random = np.random.default_rng(5)
    codes = [random.integers(4, size=3000)]
    for _ in range(9):
        below = random.dirichlet(np.ones(4), 4).cumsum(axis=1)[codes[-1], :3]
        codes.append((below < random.random((3000, 1))).sum(axis=1))
    table = dict(zip("abcdefghij", codes, strict=True))
    assert pk.search(table).score == pk.search(pk.Dataset(table, types="categorical")).score


@pytest.mark.parametrize("method", sorted(pk.methods.BY_NAME))
def test_every_method_reports_the_score_of_its_graph(method):
    found = pk.search(DATA, method, seed=3)
    assert found.score == pk.score(found.dag, DATA)
    assert pk.score(pk.DAG(DATA.names), DATA) < found.score <= pk.search(DATA, "exact").score + 1e-9


def test_exact_search_finds_the_best_of_all_orders():
    data = pk.Dataset(TABLE, columns=["x", "sex", "y", "rating"])
    sets = {name: pk.ScoreCache(data, prune=False).parent_sets(name) for name in data.names}
    for child, scores in sets.items():
        for parents, score in scores.items():
            assert score == pytest.approx(pk.local_score(data, child, parents), rel=1e-12)
    best = max(
        sum(
            max(score for parents, score in sets[child].items() if set(parents) <= set(order[:at]))
            for at, child in enumerate(order)
        )
        for order in itertools.permutations(data.names)
    )
    found = pk.search(data, "exact")
    assert found.optimal
    assert found.score == pytest.approx(best, rel=1e-12)


def test_screening_misses_no_clear_gain():
    names = list(DATA.names)
    source = Objective(DATA, names, pk.scores.Auto(), None, pk.Knowledge(), 1).source
    for child, *parents in itertools.permutations(range(len(names)), 3):
        present, every = native_score.score_neighbours(source, child, sorted(parents), -math.inf, 1)
        screened = native_score.score_neighbours(source, child, sorted(parents), 0, 1)[1]
        for full, kept in zip(every, screened, strict=True):
            assert kept == full or (kept == -math.inf and full < present + 5)


def test_a_cache_keeps_the_score_in_its_file(tmp_path):
    data = pk.Dataset(TABLE, groups=np.arange(ROWS) % 7)
    pk.ScoreCache(data, pk.scores.Auto(2), max_parents=2).save(tmp_path / "cache.json")
    found = pk.search(pk.ScoreCache.load(tmp_path / "cache.json"), "exact", score=pk.scores.Auto(2))
    assert found.score == pytest.approx(pk.score(found.dag, data, pk.scores.Auto(2)), rel=1e-12)


def test_knowledge_is_obeyed():
    known = pk.Knowledge(required=[("other", "x")], tiers=[["rating", "other"], ["y"], ["x"]])
    found = pk.search(DATA, knowledge=known, max_parents=2)
    assert ("other", "x") in found.dag.arcs
    assert ("rating", "y") in found.dag.arcs
    assert ("x", "y") not in found.dag.arcs


def test_weights_are_repeated_rows():
    weights = np.arange(ROWS) % 3
    repeated = {name: np.repeat(column, weights) for name, column in TABLE.items()}
    dag = pk.search(DATA).dag
    assert pk.score(dag, pk.Dataset(TABLE, weights=weights)) == pytest.approx(
        pk.score(dag, repeated), rel=1e-9
    )


def test_a_child_learns_only_from_the_rows_where_it_was_not_set():
    was_set = np.arange(ROWS) < 200
    data = pk.Dataset(TABLE, interventions={"y": was_set, "sex": np.ones(ROWS, bool)})
    rest = {name: column[~was_set] for name, column in TABLE.items()}
    assert gain(data, "y", ["x", "sex"]) == pytest.approx(gain(rest, "y", ["x", "sex"]))
    assert gain(data, "kind", ["x"]) == pytest.approx(gain(DATA, "kind", ["x"]))
    assert pk.search(data).dag.parents("sex") == ()


@pytest.mark.parametrize(("unit", "origin"), [(1e-200, 0), (1e200, 0), (1.8, 32), (0.001, 1e6)])
def test_units_change_no_graph(unit, origin):
    changed = TABLE | {name: TABLE[name] * unit + origin for name in ("x", "y")}
    found, usual = pk.search(changed), pk.search(DATA)
    assert found.cpdag == usual.cpdag
    assert found.score == pytest.approx(usual.score - 2 * ROWS * math.log(unit), abs=0.01)


def test_threads_change_nothing():
    table = {f"{name}{seed}": v for seed in range(4) for name, v in mixed(seed, 3000).items()}
    one, three = (pk.search(table, threads=threads) for threads in (1, 3))
    assert (one.dag, one.score) == (three.dag, three.score)


@pytest.mark.parametrize("model", ["additive", "conditional_gaussian", "tree"])
def test_with_a_named_local_model_it_is_bic(model):
    found = pk.search(DATA, "hill_climb", score="auto", local_model=model)
    assert found.score == pytest.approx(pk.score(found.dag, DATA, "bic", local_model=model))


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize("rows", [2, 3, 5, 20])
def test_tiny_and_degenerate_tables_get_finite_scores(rows):
    table = mixed(0, rows) | {"flat": np.full(rows, 0.5), "same": ["a"] * rows}
    table["copy"] = 2 * table["x"]
    for groups in (None, np.arange(rows), np.zeros(rows, int)):
        data = pk.Dataset(table, groups=groups)
        found = pk.search(data)
        assert math.isfinite(found.score)
        assert not [arc for arc in found.dag.arcs if {"flat", "same"} & set(arc)]


def test_auto_does_not_list_families_that_are_costly_to_fit():
    random = np.random.default_rng(6)
    x = random.normal(size=(4, 300))
    codes = np.digitize(x + random.normal(size=x.shape), np.linspace(-2, 2, 9))
    table = dict(zip("abcdefgh", [*x, *codes], strict=True))
    assert pk.search(table, score="bic", time_limit=0.5).method == pk.methods.Order()


@pytest.mark.parametrize("kind", ["count", "dose", "set to one value"])
def test_an_effect_that_is_linear_in_an_ordinals_values_needs_no_other_arc(kind):
    random = np.random.default_rng(0)
    a, *noise = random.normal(size=(4, 4000))
    x, was_set = random.poisson(np.exp(0.5 + 0.4 * a)), np.arange(4000) < 800
    if kind == "dose":
        x = np.array([0, 1, 2, 5, 10])[np.digitize(a + noise[0], [-1, 0, 1, 2])]
    interventions = {"x": was_set} if kind == "set to one value" else None
    x = np.where(was_set, 30, x) if interventions else x
    table = {"a": a, "x": x, "y": x + noise[1], "v": x + a + noise[2] / 2}
    arcs = pk.search(pk.Dataset(table, interventions=interventions)).dag.arcs
    assert {"".join(sorted(arc)) for arc in arcs} == {"ax", "av", "vx", "xy"}
