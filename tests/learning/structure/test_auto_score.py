"""The default score finds each kind of dependence, and none in noise."""

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk
from pgmkit.learning.structure.sources import Sources


def links(data, *args, **options):
    return {"".join(sorted(arc)) for arc in pk.search(data, *args, **options).dag.arcs}


def columns(matrix):
    return {f"c{index}": column for index, column in enumerate(np.asarray(matrix).T)}


def labels(codes):
    return np.char.add("s", np.asarray(codes).astype(str))


def answers(random, rows, count, levels, r):
    """Ratings that share one factor."""
    latent = np.sqrt(r) * random.normal(size=(rows, 1)) + np.sqrt(1 - r) * random.normal(
        size=(rows, count)
    )
    return np.round(levels / 2 + latent * levels / 5).clip(0, levels - 1).astype(int)


@pytest.fixture
def random():
    return np.random.default_rng(0)


NOISE = {
    "normal": lambda random, size: random.normal(size=size),
    "lognormal": lambda random, size: random.lognormal(0, 1.5, size),
    "cauchy": lambda random, size: random.standard_cauchy(size),
    "zeros": lambda random, size: random.exponential(size=size) * (random.random(size) < 0.03),
    "ratings": lambda random, size: random.poisson(1.5, size),
    "rare": lambda random, size: labels(random.random(size) < 0.02),
    "labels": lambda random, size: labels(random.geometric(0.4, size)),
}


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize(("rows", "count"), [(20, 100), (200, 100), (2000, 60)])
@pytest.mark.parametrize("kind", [*NOISE, "all"])
def test_independent_columns_get_few_arcs(random, kind, rows, count):
    draws = list(NOISE.values()) if kind == "all" else [NOISE[kind]]
    table = {f"c{index}": draws[index % len(draws)](random, rows) for index in range(count)}
    table["x"] = random.normal(size=rows)
    assert len(links(table)) <= count / 20


def test_overdispersed_counts_are_not_linked(random):
    counts = columns(random.negative_binomial(1, 1 / 21, (1000, 10)))
    assert len(links(pk.Dataset(counts, types="count"))) <= 1


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
@pytest.mark.parametrize(("rows", "value"), [(5, -999), (1, 30), (20, 9)])
def test_stray_rows_link_nothing(random, rows, value):
    table = random.normal(size=(1000, 10))
    table[:rows] = value
    assert len(links(columns(table))) <= 1


def test_extremes_that_a_label_explains_are_kept(random):
    flag = np.arange(1000) < 10
    a, b = 50 * flag + random.normal(size=(2, 1000))
    assert links({"f": flag, "a": a, "b": b}) == {"af", "bf"}


def test_a_useless_number_unlocks_nothing_for_ratings(random):
    table = columns(answers(random, 2000, 10, 6, 0.3)) | {"age": random.gamma(6, 5, 2000)}
    assert not [link for link in links(table) if "age" in link]


@pytest.mark.parametrize("levels", [11, 20, 21])
def test_ratings_are_linked_however_many_levels_they_have(random, levels):
    assert len(links(columns(answers(random, 1000, 8, levels, 0.54)))) >= 16


def test_codes_have_no_order(random):
    code = random.integers(6, size=3000)
    means = np.array([0, 2, -2, -2, 2, 0])
    a, b = means[code] + random.normal(size=(2, 3000))
    assert links({"k": code, "a": a, "b": b}) == {"ak", "bk"}


@pytest.mark.parametrize(
    "dependence",
    [
        lambda x, noise: x**2 + noise,
        lambda x, noise: np.sin(2 * x) + noise / 2,
        lambda x, noise: np.abs(x) * noise,
        lambda x, noise: np.exp(x / 3) * noise,
        lambda x, noise: labels(np.abs(x) + noise / 2 > 1),
    ],
    ids=["square", "wave", "spread", "growing spread", "label"],
)
def test_dependence_without_correlation(random, dependence):
    x, noise, other, more = random.normal(size=(4, 5000))
    table = {"x": x, "y": dependence(x, noise), "o": other, "w": x + more}
    assert links(table) == {"xy", "wx"}


def test_opposite_slopes(random):
    table = columns(random.normal(size=(5000, 14)))
    x, noise, sex = *random.normal(size=(2, 5000)), random.integers(2, size=5000)
    table |= {"x": x, "s": labels(sex), "y": (4 * sex - 2) * x + noise}
    assert set(pk.search(table).dag.arcs) == {("x", "y"), ("s", "y")}


@pytest.mark.parametrize("noise", ["uniform", "exponential", "laplace"])
def test_linear_data_with_other_noise_gets_no_more_arcs(random, noise):
    a, b, c, d, e = getattr(random, noise)(size=(5, 5000))
    c = a + b + c
    d = c + d
    assert links({"a": a, "b": b, "c": c, "d": d, "e": d + a + e}) == {"ac", "bc", "cd", "de", "ae"}


LINEAR_NOISE = {
    "exponential": lambda random, size: random.exponential(size=size),
    "uniform": lambda random, size: random.uniform(0, 12**0.5, size),
    "t": lambda random, size: random.standard_t(3, size) / 3**0.5,
    "laplace": lambda random, size: random.laplace(size=size) / 2**0.5,
}


@pytest.mark.parametrize("noise", LINEAR_NOISE)
def test_linear_equations_are_recovered_as_well_as_by_bic(random, noise):
    distances = {"auto": 0, "bic": 0}
    method = pk.methods.Order(restarts=4)  # the same effort for both scores
    for _ in range(6):
        values = LINEAR_NOISE[noise](random, (4000, 25))
        arcs = np.argwhere(np.triu(random.random((25, 25)) < 0.15, 1))
        for parent, child in arcs:
            values[:, child] += random.choice([-1, 1]) * random.uniform(0.25, 1) * values[:, parent]
        table = columns(values)
        truth = pk.DAG(list(table), [(f"c{parent}", f"c{child}") for parent, child in arcs])
        for score in distances:
            distances[score] += pk.compare(pk.search(table, method, score=score).dag, truth).shd
    assert distances["auto"] <= distances["bic"]


def test_skewed_noise_beside_some_curves_gets_few_false_arcs(random):
    false = missed = 0
    for _ in range(4):
        values = random.exponential(size=(5000, 16))
        arcs = np.argwhere(np.triu(random.random((16, 16)) < 0.2, 1))
        for index, (parent, child) in enumerate(arcs):
            x = (values[:, parent] - values[:, parent].mean()) / values[:, parent].std()
            effect = x if index % 4 else 1.6 * np.tanh(1.3 * x)
            values[:, child] += random.choice([-1, 1]) * random.uniform(0.4, 1.2) * effect
        truth = {"".join(sorted(f"c{node}" for node in arc)) for arc in arcs}
        found = links(columns(values))
        false, missed = false + len(found - truth), missed + len(truth - found)
    assert false <= 30
    assert missed <= 4


@pytest.mark.parametrize("rows", [2000, 50_000])
def test_no_column_is_a_proxy_for_a_logistic_curve(random, rows):
    age, smokes = random.normal(50, 10, rows), random.random(rows) < 0.3
    pressure = 90 + 0.6 * age + 8 * smokes + random.normal(0, 6, rows)
    ill = random.random(rows) < 1 / (1 + np.exp((135 - pressure) / 6))
    found = pk.search({"a": age, "s": smokes, "p": pressure, "i": ill})
    assert set(found.dag.arcs) == {("a", "p"), ("s", "p"), ("p", "i")}


def test_a_direct_effect_beside_a_logistic_curve_is_kept(random):
    age, smokes = random.normal(50, 10, 5000), random.random(5000) < 0.3
    pressure = 90 + 0.6 * age + 8 * smokes + random.normal(0, 6, 5000)
    ill = random.random(5000) < 1 / (1 + np.exp((135 - pressure) / 6 - smokes))
    assert links({"a": age, "s": smokes, "p": pressure, "i": ill}) == {"ap", "ps", "ip", "is"}


def test_a_curve_between_columns_with_a_common_child(random):
    x, noise, more = random.normal(size=(3, 5000))
    y = x**2 / 2 + noise
    assert links({"x": x, "y": y, "c": x + y + more}) == {"xy", "cx", "cy"}


def test_a_label_with_hundreds_of_states(random):
    label = random.integers(300, size=10_000)
    table = {"l": labels(label), "y": labels(label % 2), "n": labels(random.permutation(label))}
    table["x"] = random.normal(size=300)[label] + random.normal(size=10_000)
    assert set(pk.search(table).dag.arcs) == {("l", "y"), ("l", "x")}


@pytest.fixture
def classical_sources(monkeypatch):
    """Those made so far. They fit a softmax for each family, which is slow with many states."""
    made, make = [], Sources.__init__

    def counted(self, *args, **options):
        made.append(self)
        make(self, *args, **options)

    monkeypatch.setattr(Sources, "__init__", counted)
    return made


def test_a_hundred_labels_beside_measurements(random, classical_sources):
    label = random.integers(100, size=10_000)
    table = columns(random.normal(size=(10_000, 5))) | {"l": labels(label)}
    table["c0"] += random.normal(size=100)[label]
    table["c2"] += table["c1"]
    assert links(table) == {"c0l", "c1c2"}
    assert not classical_sources


@pytest.mark.filterwarnings("ignore::pgmkit.DataWarning")
def test_twenty_rows_with_whole_measurements(random, classical_sources):
    table = columns(random.normal(size=(20, 5)))
    table |= {name: random.normal(50, 10, 20).round().astype(int) for name in "wxyz"}
    table["c0"] += table["w"]
    assert links(table) == {"c0w"}
    assert not classical_sources


@pytest.fixture
def grouped(random):
    group = np.arange(1000) % 20
    table = pd.DataFrame(
        columns(random.normal(size=(20, 10))[group] + random.normal(size=(1000, 10)))
    )
    return table, group


def test_declared_groups_count(grouped):
    table, group = grouped
    data = pk.Dataset(table, groups=group)
    assert len(links(data)) <= 1
    assert len(links(data, random_intercept=False)) > 10
    assert len(links(data, score="bic")) > 10
    assert len(links(pk.Dataset(table > 0, groups=group))) <= 1


def test_arcs_within_and_between_groups(grouped):
    table, group = grouped
    table["t"] = labels(group % 2)
    table["c0"] += 5 * (group % 2)
    table["c2"] += 0.3 * table["c1"]
    assert links(pk.Dataset(table, groups=group)) == {"c0t", "c1c2"}
