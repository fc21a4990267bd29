"""The score cache: what it holds, what searches make of it, and its files."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores.naive import SCORES, random_table, tables
from learning.structure.helpers import allowed_sets, assert_obeys, knowledge_about, sampled

KNOWLEDGE = pk.Knowledge(
    required=[("x0", "x1")],
    forbidden=[("x2", "x3")],
    tiers=[["x4"], ["x5"]],
    arc_priors={("x6", "x7"): 0.9},
)
JKL = "3\na 2\n-1.5 1 b\n-2 0\nb 1\n-3.25 0\nc 2\n-1e0 2 a b\n-9 0\n"


@pytest.fixture(scope="module")
def data():
    return sampled(9, 600, seed=1)


def contents(cache):
    return {name: cache.parent_sets(name) for name in cache.names}


@settings(max_examples=100)
@given(
    tables(rows=(1, 120), columns=(2, 7), weights=(None, "whole", "real")),
    st.sampled_from(SCORES),
    st.data(),
)
def test_holds_every_allowed_set_or_just_those_that_beat_their_subsets(table, score, draws):
    knowledge, limits = draws.draw(knowledge_about(table.names))
    options = {"score": score, "knowledge": knowledge}
    full = pk.ScoreCache(table, max_parents=limits, prune=False, **options)
    pruned = pk.ScoreCache(table, max_parents=limits, **options)
    for child in table.names:
        listed, kept = full.parent_sets(child), pruned.parent_sets(child)
        sets = allowed_sets(child, table.names, knowledge, limits)
        expected = {parents: pk.local_score(table, child, parents, **options) for parents in sets}
        assert listed == pytest.approx(expected, 1e-10, 1e-8)
        assert list(listed.values()) == sorted(listed.values(), reverse=True)
        for parents, value in listed.items():
            rivals = [listed[other] for other in listed if set(other) < set(parents)]
            lead = value - max(rivals, default=-1e300)
            assert (parents in kept) == (lead > 0) or 0 < lead < 1e-6


def test_a_wide_table_is_listed_like_a_narrow_one():
    wide = random_table(0, 300, [2, 3] * 35)
    inner = wide.names[:8]
    allowed = pk.Knowledge(allowed=[(a, b) for a in inner for b in inner if a != b])
    narrow = pk.ScoreCache(pk.Dataset(wide, columns=inner), "bic", max_parents=3)
    assert (
        contents(narrow).items()
        <= contents(pk.ScoreCache(wide, "bic", knowledge=allowed, max_parents=3)).items()
    )


@pytest.mark.parametrize("method", pk.methods.BY_NAME)
def test_every_method_takes_it_and_inherits_its_options(data, method):
    options = {"score": "bdeu", "knowledge": KNOWLEDGE, "max_parents": 2}
    direct = pk.search(data, method, **options)
    for prune in (False, True):
        cache = pk.ScoreCache(data, prune=prune, **options)
        if method in ("pc", "mmhc", "evolutionary") or (method == "ges" and prune):
            with pytest.raises(pk.OptionError, match="cache"):
                pk.search(cache, method)
            continue
        found = pk.search(cache, method)
        assert_obeys(found.dag, KNOWLEDGE, 2)
        assert found.score == pytest.approx(pk.score(found.dag, data, "bdeu", knowledge=KNOWLEDGE))
        assert found.score == pytest.approx(direct.score, rel=0.01)
        assert "BDeu" in repr(found)
        if not prune and method in ("hill_climb", "k2", "chow_liu", "exact"):
            assert found.dag == direct.dag


def test_a_pruned_set_is_not_taken_for_a_forbidden_one(data):
    everything = pk.DAG(data.names, [(name, "x8") for name in data.names if name != "x8"])
    cache = pk.ScoreCache(data)
    assert everything.parents("x8") not in cache.parent_sets("x8")
    found = pk.search(cache, "hill_climb", start=everything)
    assert found.score == pytest.approx(pk.score(found.dag, data))


@pytest.mark.parametrize(
    "conflict",
    [
        {"score": "bic"},
        {"max_parents": 3},
        {"knowledge": pk.Knowledge()},
        {"structure_prior": "size"},
        {"local_model": "additive"},
    ],
)
def test_a_conflict_is_an_error(data, conflict):
    options = {"score": "k2", "knowledge": KNOWLEDGE, "max_parents": 2}
    cache = pk.ScoreCache(data, **options)
    assert pk.search(cache, **options) == pk.search(cache)
    with pytest.raises(pk.Error, match=f"(?s){next(iter(conflict))}=.*conflicts with the cache"):
        pk.search(cache, **options | conflict)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prune": False}, r"Keeping [\d,]+ parent sets needs"),
        ({"score": "bdeu"}, r"about \de\+\d+ parent sets to score"),
        ({"max_parents": 4, "time_limit": 0}, "not all scored within time_limit=0"),
    ],
)
def test_too_many_sets_are_refused(options, message):
    with pytest.raises(pk.TooLarge, match=message):
        pk.ScoreCache(random_table(0, 2000, [2] * 50), **options)


@pytest.mark.parametrize("name", ["cache.json", "cache.JSON.gz"])
def test_json_keeps_everything(data, tmp_path, name):
    options = {"knowledge": KNOWLEDGE, "max_parents": {"x1": 2}, "structure_prior": "size"}
    cache = pk.ScoreCache(data, pk.scores.BDeu(3), prune=False, **options)
    cache.save(tmp_path / name)
    for copy in (pk.ScoreCache.load(tmp_path / name), pickle.loads(pickle.dumps(cache))):
        assert (repr(copy), contents(copy)) == (repr(cache), contents(cache))
        assert pk.search(copy, score=pk.scores.BDeu(3), **options) == pk.search(cache)


def test_jkl_keeps_the_scores(data, tmp_path):
    cache = pk.ScoreCache(data, knowledge=KNOWLEDGE)
    cache.save(tmp_path / "named.jkl")
    cache.save(tmp_path / "numbered.jkl", numbered=True)
    assert (tmp_path / "numbered.jkl").read_text().startswith("9\n0 ")
    for copy in (
        pk.ScoreCache.load(tmp_path / "named.jkl"),
        pk.ScoreCache.load(tmp_path / "numbered.jkl", names=data.names),
    ):
        assert contents(copy) == contents(cache)
        assert pk.search(copy, "exact").score == pytest.approx(pk.search(cache, "exact").score)
        for method in ("order", "tabu", "anneal", "obs", "parent_set_climb"):
            assert ("x0", "x1") in pk.search(copy, method).dag.arcs


def test_a_name_that_jkl_cannot_spell_is_refused(tmp_path):
    with pytest.raises(pk.FormatError, match=r"'a b'.*numbered=True"):
        pk.ScoreCache({"a b": [0, 1]}).save(tmp_path / "cache.jkl")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "text", [JKL, "\ufeff# scores\n\n" + JKL.replace("\n", " \r\n").replace(" ", "\t")]
)
def test_a_file_written_elsewhere(tmp_path, text):
    (tmp_path / "scores.jkl").write_bytes(text.encode())
    found = pk.search(pk.ScoreCache.load(tmp_path / "scores.jkl"), "exact")
    assert (found.score, found.dag.arcs) == (-5.75, (("a", "c"), ("b", "a"), ("b", "c")))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3\n", "three\n", "line 1: expected the number of variables"),
        ("3\n", "4\n", "line 9: the file ends"),
        ("3\n", "2\n", "line 7: there is more"),
        ("a 2", "a 3", "line 5: expected a score for 'a'"),
        ("b 1", "b 0", "line 5: .*at least 1"),
        ("b 1", "a 1", "line 5: .*appears twice"),
        ("1 b\n", "1 z\n", "line 3: the parent 'z'"),
        ("1 b\n", "1 a\n", "line 3: .*that variable itself"),
        ("1 b\n", "0\n", "line 4: .*twice"),
        ("-2 0", "nan 0", "line 4: the score nan"),
        ("-2 0", "-2,5 0", "line 4: expected a score"),
    ],
)
def test_a_damaged_jkl_file_names_its_line(tmp_path, old, new, message):
    (tmp_path / "scores.jkl").write_text(JKL.replace(old, new, 1))
    with pytest.raises(pk.FormatError, match=message):
        pk.ScoreCache.load(tmp_path / "scores.jkl")


def test_sets_that_admit_no_dag(tmp_path):
    (tmp_path / "scores.jkl").write_text("2\na 1\n-1 1 b\nb 1\n-1 1 a\n")
    with pytest.raises(pk.Error, match="has a cycle"):
        pk.search(pk.ScoreCache.load(tmp_path / "scores.jkl"))


@settings(max_examples=300)
@given(st.sampled_from(["cache.jkl", "cache.json"]), st.data())
def test_a_mutated_file_is_refused_or_usable(tmp_path_factory, name, draws):
    path = tmp_path_factory.getbasetemp() / name
    knowledge = pk.Knowledge(required=[("x0", "x1")], arc_priors={("x1", "x2"): 0.7})
    pk.ScoreCache(sampled(3, 60), knowledge=knowledge, max_parents=2, prune=False).save(path)
    text = path.read_text()
    start = draws.draw(st.integers(0, len(text)))
    patch = draws.draw(st.sampled_from(["", "0", "9", "-", "x2", "[]", "null", '"', "\n", "1e999"]))
    path.write_text(text[:start] + patch + text[start + draws.draw(st.integers(0, 6)) :])
    try:
        cache = pk.ScoreCache.load(path)
    except pk.FormatError as error:
        assert name in str(error)  # noqa: PT017
    else:
        assert pk.search(cache, "exact").optimal
