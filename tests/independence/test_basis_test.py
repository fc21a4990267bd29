"""The default test of numbers and ordered states: its level, its power and its formula."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import pgmkit as pk
from independence.test_tests import ask, prepared
from pgmkit._core.score import supported_kernels


def with_code(values):
    values[: len(values) // 100] = -999
    return values


def label(codes):
    return np.char.add("s", codes.astype(str))


# Each makes a column that depends on a signal.
COLUMNS = {
    "skewed": lambda r, s: np.exp(s + r.normal(size=len(s))),
    "zeros": lambda r, s: r.lognormal(size=len(s)) * (s + r.normal(size=len(s)) > 1.5),
    "counts": lambda r, s: r.poisson(r.exponential(20 * np.exp(s / 2))),
    "code": lambda r, s: with_code(s + r.normal(size=len(s))),
    "outlier": lambda r, s: np.append(30, (s + r.normal(size=len(s)))[1:]),
    "rating": lambda r, s: np.digitize(s + r.normal(size=len(s)), [-1.5, -0.5, 0.5, 1, 2]),
    "rare": lambda r, s: s / 2 + r.normal(size=len(s)) > 2.4,
    "many": lambda r, s: label(r.zipf(1.3, len(s)) % 150 + 150 * (s + r.normal(size=len(s)) > 0)),
}


def p_value(table, x="x", y="y", given=()):
    return pk.test_independence(table, x, y, given).p_value


def rejections(data, xs, ys, given, level):
    batch = prepared(data)
    return np.mean([ask(batch, x, y, given)[2] < math.log(level) for x in xs for y in ys])


@pytest.mark.filterwarnings("ignore:Kept as numbers")
@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("cause", ["none", "sum", "product", "groups"])
def test_it_keeps_its_level(kind, cause):
    random, rows = np.random.default_rng(0), 800
    (u, v), groups = random.normal(size=(2, rows)), random.integers(20, size=rows)
    sex = random.random(rows) < 0.5
    signal, given = {
        "none": (0 * u, []),
        "sum": (u + v, ["u", "v"]),
        "product": (np.where(sex, u, -u), ["u", "sex"]),
        "groups": (random.normal(size=20)[groups], []),
    }[cause]
    other = "zeros" if kind in ("rare", "many") else kind
    xs = {f"x{k}": COLUMNS[kind](random, signal) for k in range(14)}
    ys = {f"y{k}": COLUMNS[other](random, signal) for k in range(14)}
    table = xs | ys | {"u": u, "v": np.exp(v), "sex": sex}
    data = pk.Dataset(table, groups=groups if cause == "groups" else None)
    rate = rejections(data, xs, ys, given, 0.05)
    assert rate < 0.11  # four standard errors above the level
    if cause == "none":
        assert rate > 0.005
    else:
        assert rejections(pk.Dataset(table), xs, ys, [], 0.05) > 2 * rate


def test_the_leading_part_is_the_analysis_of_variance_of_normal_scores():
    random = np.random.default_rng(0)
    kinds = random.integers(4, size=2000)
    y = np.exp(0.2 * kinds + random.normal(size=2000))
    scores = stats.norm.ppf((stats.rankdata(y) - 0.5) / 2000)
    means = np.array([scores[kinds == kind].mean() for kind in range(4)])
    found = pk.test_independence({"x": label(kinds), "y": y}, "x", "y")
    assert found.df == 3
    assert found.statistic == pytest.approx(1999 * means[kinds].var() / scores.var(), rel=0.01)


@pytest.mark.parametrize("shape", ["square", "wave", "spread", "slopes"])
def test_it_finds_dependence_without_correlation(shape):
    x, noise, z = np.random.default_rng(0).normal(size=(3, 600))
    y = {
        "square": 0.4 * x**2 + noise,
        "wave": np.cos(2 * x) + noise,
        "spread": np.abs(x) * noise,
        "slopes": np.where(z > 0, 2, -2) * x + noise,
    }[shape]
    table = {"x": x, "y": y, "noise": np.random.default_rng(1).normal(size=600)}
    assert max(p_value(table), p_value(table, given="noise")) < 1e-6
    assert pk.markov_blanket(table, "y") == ("x",)
    assert pk.search(table, "pc").cpdag.edges == (("x", "y"),)


def test_an_order_adds_power_where_it_fits_and_codes_lose_nothing():
    random = np.random.default_rng(0)
    x, y = random.multivariate_normal([0, 0], [[1, 0.25], [0.25, 1]], 400).T
    ratings = {"x": np.digitize(x, np.arange(-2, 2.1, 0.5)), "y": np.digitize(y, np.arange(-2, 3))}
    assert p_value(ratings) < 1e-4 < p_value(pk.Dataset(ratings, types="categorical"))
    x = random.integers(7, size=400)
    y = np.where(
        random.random(400) < 0.3, np.array([3, 6, 0, 4, 1, 5, 2])[x], random.permutation(x)
    )
    assert p_value({"x": x, "y": y}) < 1e-12


def test_numbered_states_from_tables_keep_g2():
    sample = pk.examples.random_network(12, seed=0).sample(2000, seed=0)
    numbered = {name: sample.codes(name).astype(int) for name in sample.names}
    found, expected = (
        pk.search(numbered, pk.methods.PC(test=t)) for t in ("auto", "g2_calibrated")
    )
    assert "ordinal" in pk.Dataset(numbered).types.values()
    assert (found.cpdag, found.tests) == (expected.cpdag, expected.tests)


@pytest.mark.parametrize("share_missing", [0, 0.3])
def test_linear_gaussian_tables_keep_fisher_z_and_others_do_not(share_missing):
    random = np.random.default_rng(0)
    values = random.normal(size=(3, 1000)) + random.normal(size=1000)
    x, y, z = np.where(random.random(values.shape) < share_missing, np.nan, values)
    assert pk.test_independence({"x": x, "y": y, "z": z}, "x", "y", "z").df is None
    assert pk.test_independence({"x": x, "y": np.exp(y), "z": z}, "x", "y", "z").df == 1


def test_a_label_with_hundreds_of_states_can_be_tested_and_given():
    random = np.random.default_rng(0)
    town = random.integers(300, size=3000)
    x, y = random.normal(size=300)[town] + random.normal(size=(2, 3000))
    table = {"town": label(town), "x": x, "y": y}
    assert p_value(table) < 1e-50 < 0.01 < p_value(table, given="town")
    assert pk.test_independence(table, "town", "x", "y").df == 299
    assert pk.search(table, "pc").cpdag.edges == (("town", "x"), ("town", "y"))


def test_a_batch_answers_as_single_tests_do_given_a_label_with_many_states():
    """The batch has a matrix within the label, and a series of questions shares a factor."""
    random = np.random.default_rng(0)
    town = random.integers(40, size=600)
    numbers = np.exp(random.normal(size=(40, 8))[town] + random.normal(size=(600, 8))).T
    data = pk.Dataset({"town": label(town)} | dict(zip("abcdefgh", numbers, strict=True)))
    batch = prepared(data)
    for y in "cdefgh" * 2:
        alone = pk.test_independence(data, "a", y, ["town", "b"])
        assert ask(batch, "a", y, ["town", "b"])[0] == pytest.approx(alone.statistic)


def test_a_column_with_one_value_in_each_group_is_tested_between_groups():
    random = np.random.default_rng(0)
    groups = np.repeat(range(40), 25)
    levels = {f"x{k}": random.normal(size=40)[groups] for k in range(12)}
    ys = {f"y{k}": random.normal(size=40)[groups] + random.normal(size=1000) for k in range(12)}
    data = pk.Dataset(levels | ys | {"y": ys["y0"] + 2 * levels["x0"]}, groups=groups)
    assert rejections(data, levels, ys, [], 0.05) < 0.11
    assert p_value(data, "x0") < 1e-4


@pytest.mark.parametrize("kind", [float, bool])
def test_groups_bring_no_edges(kind):
    random = np.random.default_rng(0)
    groups = random.integers(20, size=1000)
    values = random.normal(size=(10, 20))[:, groups] + random.normal(size=(10, 1000))
    values[1] += values[0]
    table = {f"c{k}": row > 0 if kind is bool else row for k, row in enumerate(values)}
    found = pk.search(pk.Dataset(table, groups=groups), "pc").dag
    assert len(found.arcs) <= 3 < len(pk.search(table, "pc").dag.arcs)
    assert {("c0", "c1"), ("c1", "c0")} & set(found.arcs)


def small_table(rows, seed=0):
    random = np.random.default_rng(seed)
    z, w = random.normal(size=(2, rows))
    made = {kind: COLUMNS[kind](random, z + w) for kind in ("skewed", "zeros", "rating", "counts")}
    return made | {"z": z, "w": w}


@pytest.mark.parametrize("unit", [1e-200, -3.7, 1e200])
def test_units_never_matter(unit):
    table = small_table(500)
    scaled = table | {name: (table[name] + 11) * unit for name in ("skewed", "zeros", "z")}
    for x, y, *given in itertools.permutations(("skewed", "zeros", "z", "rating"), 3):
        expected = math.log(p_value(table, x, y, given))
        # Turned over, a column gets other knots.
        tolerance = 0.05 if unit < 0 else 1e-5
        found = math.log(p_value(scaled, x, y, given))
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance)
        assert math.log(p_value(table, y, x, given)) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("rows", [3000, 60_000])
def test_pc_is_not_misled_by_what_an_additive_regression_leaves(rows):
    table = small_table(rows)
    expected = {(cause, name) for cause in "zw" for name in table if name not in "zw"}
    assert set(pk.search(table, pk.methods.PC(alpha=0.001)).cpdag.arcs) == expected
    assert pk.markov_blanket(table, "skewed") == ("w", "z")


def test_pc_finds_the_same_graph_with_some_values_missing():
    table, random = small_table(3000), np.random.default_rng(0)
    holed = {n: np.where(random.random(3000) < 0.04, np.nan, v) for n, v in table.items()}
    method = pk.methods.PC(alpha=0.001)
    assert pk.search(holed, method).cpdag == pk.search(table, method).cpdag


def test_every_kernel_and_thread_count_gives_the_same_answers(monkeypatch):
    data, results = pk.Dataset(small_table(3000)), []
    for threads, kernels in zip((1, 2, 3), itertools.cycle(supported_kernels())):
        monkeypatch.setenv("PGMKIT_KERNELS", kernels)
        found = pk.search(data, "pc", threads=threads)
        results.append((found.cpdag, found.tests, p_value(data, "zeros", "rating", "z")))
    assert results[0] == results[1] == results[2]


def test_a_sum_follows_from_its_parts():
    a, b, y = np.random.default_rng(0).lognormal(size=(3, 300))
    with pytest.warns(pk.DataWarning, match="cannot be tested"):
        assert p_value({"a": a, "b": b, "x": a + b, "y": y + a}, given=["a", "b"]) == 1


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize("rows", [2, 3, 5, 12])
@pytest.mark.parametrize("has_groups", [False, True])
def test_tiny_and_odd_tables_get_a_p_value(rows, has_groups):
    random = np.random.default_rng(rows)
    table = small_table(rows) | {"flat": np.full(rows, 0.5), "label": label(np.arange(rows) % 3)}
    table["w"][1:] = np.nan
    table["z"][0] = np.nan
    types = dict.fromkeys(["skewed", "zeros", "counts", "z", "w"], "continuous")
    groups = random.integers(2, size=rows) if has_groups else None
    data = pk.Dataset(table, types=types | {"label": "categorical"}, groups=groups)
    for x, y, *given in itertools.permutations(table, 3):
        assert 1e-5 < p_value(data, x, y, given) <= 1
