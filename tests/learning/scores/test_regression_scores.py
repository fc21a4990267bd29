"""The scores of regression nodes against their definitions, and on awkward tables."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores.slow_regression import (
    TYPES,
    mixed_columns,
    native_score,
    slow_score,
    source_of,
)
from pgmkit._core import score as core
from pgmkit.base.context import Context

SCORES = ["loglik", "laplace"]
FAMILIES = [
    ("flag", []),
    ("flag", ["x", "events"]),
    ("flag", ["kind", "coin"]),
    ("events", ["x", "kind"]),
    ("events", ["flag", "kind"]),
    ("kind", ["x", "flag"]),
    ("kind", ["flag", "events"]),
    ("y", []),
    ("y", ["x", "kind", "events"]),
]
CHILDREN = ["flag", "events", "kind", "y"]


def mixed(rows, seed=0, **options):
    return pk.Dataset(mixed_columns(rows, seed), types=TYPES, **options)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(("child", "parents"), FAMILIES)
def test_scores_match_their_definitions_with_every_kernel(child, parents, score, monkeypatch):
    data = mixed(301)
    expected = slow_score(data, child, parents, score)
    found = []
    for kernels in core.supported_kernels():
        monkeypatch.setenv("PGMKIT_KERNELS", kernels)
        found.append(native_score(data, child, parents, score))
    assert found[0] == pytest.approx(expected, abs=1e-4 if score == "laplace" else 1e-8)
    assert found == pytest.approx([found[0]] * len(found), rel=1e-10)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("child", CHILDREN)
def test_random_intercepts_match_their_definition(child, score):
    random = np.random.default_rng(1)
    groups = random.integers(9, size=150)
    data = pk.Dataset(
        mixed_columns(150, 2, 1.5 * random.normal(size=9)[groups]), types=TYPES, groups=groups
    )
    found = native_score(data, child, ["x"], score, random_intercept=True)
    assert found == pytest.approx(slow_score(data, child, ["x"], score, groups), abs=1e-4)


@pytest.mark.parametrize("child", CHILDREN)
def test_groups_that_are_all_alike_add_only_a_parameter(child):
    columns = {name: np.tile(column, 4) for name, column in mixed_columns(50, 0).items()}
    data = pk.Dataset(columns, types=TYPES, groups=np.arange(200) // 50)
    grouped = native_score(data, child, ["x"], "aic", random_intercept=True)
    assert grouped == pytest.approx(native_score(data, child, ["x"], "aic") - 1, abs=1e-7)


@pytest.mark.parametrize(
    ("child", "parameters"), [("flag", 3), ("events", 3), ("kind", 6), ("y", 4)]
)
def test_penalties_count_the_parameters(child, parameters):
    data = mixed(200)
    loglik, aic, bic = (
        native_score(data, child, ["x", "coin"], score) for score in ("loglik", "aic", "bic")
    )
    assert loglik - aic == pytest.approx(parameters)
    assert loglik - bic == pytest.approx(parameters * math.log(200) / 2)


@settings(max_examples=25)
@given(st.sampled_from(FAMILIES), st.sampled_from(["bic", "laplace"]), st.booleans(), st.randoms())
def test_weights_repeat_rows_in_any_order(family, score, random_intercept, source):
    random = np.random.default_rng(source.getrandbits(32))
    rows = 90 if random_intercept else 3000  # repeated, enough for a rough fit to come first
    groups, weights = random.integers(5, size=rows), random.integers(5, size=rows)
    columns = mixed_columns(rows, random, groups - 2.0)
    repeats = random.permutation(np.repeat(np.arange(rows), weights))
    weighted = pk.Dataset(columns, types=TYPES, weights=weights, groups=groups)
    repeated = pk.Dataset(
        {name: column[repeats] for name, column in columns.items()},
        types=TYPES,
        groups=groups[repeats],
    )
    first, second = (
        native_score(data, *family, score, random_intercept=random_intercept)
        for data in (weighted, repeated)
    )
    assert first == pytest.approx(second, rel=1e-9)


@pytest.mark.parametrize(("child", "parents"), FAMILIES)
def test_rows_where_a_node_was_set_leave_only_its_own_family(child, parents):
    was_set = np.arange(300) % 3 == 0
    rest = {name: column[~was_set] for name, column in mixed_columns(300, 0).items()}
    data = mixed(300, interventions={child: was_set})
    expected = native_score(pk.Dataset(rest, types=TYPES), child, parents, "bic")
    assert native_score(data, child, parents, "bic") == pytest.approx(expected, rel=1e-10)
    other = "coin", [child], "bic"
    assert native_score(data, *other) == native_score(mixed(300), *other)
    always = mixed(300, interventions={child: np.ones(300, bool)})
    assert native_score(always, child, parents, "laplace") == 0


@given(
    st.permutations(range(len(TYPES))),
    st.integers(0, 3),
    st.sampled_from(["bic", "aic", "laplace"]),
    st.sampled_from([40, 400, 5000]),
    st.integers(0, 10**6),
    st.floats(-0.05, 0.5),
)
def test_neighbours_are_exact_and_only_small_gains_are_left_out(
    nodes, count, score, rows, seed, margin
):
    source = source_of(mixed(rows, seed), score)
    child, parents = nodes[0], sorted(nodes[1 : 1 + count])
    families = [(child, sorted({node} ^ set(parents))) for node in nodes[1:]]
    present, *singly = core.score_families(
        source, [(child, parents), *families], core.StructurePrior([], []), Context(1)
    )
    # Just below one addition's gain, where a bound that is too low would show.
    for min_gain in (-math.inf, singly[-1] - present - 1e-6, margin):
        own, scores = core.score_neighbours(source, child, parents, min_gain, 2)
        assert own == present
        for node, expected in zip(nodes[1:], singly, strict=True):
            may_skip = node not in parents and expected - present < min_gain
            assert scores[node] == expected or (may_skip and scores[node] == -math.inf)


@pytest.mark.parametrize("score", ["bic", "laplace"])
def test_a_useless_parent_is_ruled_out_without_a_fit(score):
    data = mixed(20_000)
    child, parent, useless = map(data.names.index, ("flag", "x", "noise"))
    assert (
        core.score_neighbours(source_of(data, score), child, [parent], 0, 1)[1][useless] == -np.inf
    )


@pytest.mark.parametrize("rows", [40, 6000])
def test_separation_scores_the_supremum(rows):
    x = np.linspace(-1, 1, rows)
    halves = np.where(x > 0, 1, np.arange(rows) % 2)
    columns = {"x": x, "sign": x > 0, "third": np.digitize(x, [-0.3, 0.3]), "halves": halves}
    data = pk.Dataset({**columns, "events": 2 * (x > 0)}, types={"events": "count"})
    for child, parent, supremum in [
        ("sign", "x", 0),
        ("third", "x", 0),
        ("halves", "sign", rows / 2 * math.log(0.5)),
        ("events", "sign", rows / 2 * (math.log(2) - 2)),
    ]:
        assert native_score(data, child, [parent], "loglik") == pytest.approx(supremum, abs=1e-7)
        assert -math.inf < native_score(data, child, [parent], "laplace") < supremum


@pytest.mark.parametrize("child", CHILDREN)
def test_units_copies_and_constants_leave_the_likelihood_alone(child):
    columns = mixed_columns(500, 3)
    x = columns["x"]
    extra = {"far": 1e9 + x * 1e3, "tiny": x * 1e-200, "huge": x * 1e200, "flat": 0 * x + 0.1}
    extra["rounded"] = x.astype(np.float32).astype(float)
    data = pk.Dataset(columns | extra, types=TYPES | dict.fromkeys(extra, "continuous"))
    for score in SCORES:
        expected = native_score(data, child, ["x"], score)
        same = [["far"], ["tiny"], ["huge"], ["x", "flat"]]
        for parents in [*same, ["x", *extra]] if score == "loglik" else same:
            assert native_score(data, child, parents, score) == pytest.approx(expected, rel=1e-9)
    assert math.isfinite(native_score(data, child, ["x", *extra], "laplace"))


@settings(max_examples=150)
@given(st.sampled_from([2, 5, 12, 60, 700]), st.integers(0, 10**6), st.booleans())
def test_wild_tables_converge_and_no_parent_lowers_the_likelihood(rows, seed, random_intercept):
    random = np.random.default_rng(seed)
    columns = mixed_columns(rows, seed)
    columns["x"] = columns["x"] ** random.choice([1, 9])
    columns["events"] = columns["events"] ** random.choice([1, 5])
    columns["noise"] = random.standard_cauchy(rows)
    columns["coin"] = random.random(rows) < 0.03
    groups = columns["flag"] + 2 * random.integers(random.choice([1, 4, rows]), size=rows)
    data = pk.Dataset(columns, types=TYPES, groups=groups)
    child, *others = map(str, random.permutation(data.names))
    parents = others[: random.integers(1, 5)]
    options = {"random_intercept": random_intercept}
    assert math.isfinite(native_score(data, child, parents, "laplace", **options))
    fewer = native_score(data, child, parents[1:], "loglik")
    assert native_score(data, child, parents, "loglik", **options) > fewer - 1e-4 * (1 + abs(fewer))


def test_too_many_states_are_an_error_alone_and_a_warning_in_a_search():
    columns = {"flag": np.arange(1800) % 2, "town": np.arange(1800) // 3, "x": np.arange(1800) / 7}
    data = pk.Dataset(columns, types={"town": "categorical"})
    for child, parent in ("flag", "town"), ("town", "x"):
        with pytest.raises(pk.TooLarge, match="600 states of 'town'"):
            native_score(data, child, [parent], "bic")
    with pytest.warns(pk.DataWarning, match="leaves out some parent sets of 'flag'"):
        scores = core.score_neighbours(source_of(data, "laplace"), 0, [], -math.inf, 2)[1]
    assert scores[1] == -math.inf < scores[2]
    with pytest.warns(pk.DataWarning, match="leaves out some parent sets"):
        cache = pk.ScoreCache(data, "laplace")
    with pytest.warns(pk.DataWarning, match="leaves out some parent sets"):
        direct = pk.search(data, "exact", score="laplace")
    assert not direct.optimal
    assert not pk.search(cache, "exact").optimal


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("child", CHILDREN)
def test_a_fit_that_does_not_converge_gets_no_score(child, score):
    overflowing = np.resize([1.7e308, -1.7e308, 0.5], 60)
    data = pk.Dataset(mixed_columns(60, 0) | {"x": overflowing}, types=TYPES)
    with pytest.raises(pk.DataError, match=f"'{child}' on 'x' did not converge"):
        native_score(data, child, ["x"], score)
    with pytest.warns(pk.DataWarning, match="did not converge"):
        _, scores = core.score_neighbours(
            source_of(data, score), data.names.index(child), [], -math.inf, 2
        )
    assert scores[data.names.index("x")] == -math.inf


def test_other_scores_and_missing_groups_are_refused():
    with pytest.raises(pk.OptionError, match="K2 cannot score a regression"):
        source_of(mixed(20), "k2")
    with pytest.raises(pk.OptionError, match="need groups"):
        source_of(mixed(20), "bic", random_intercept=True)
