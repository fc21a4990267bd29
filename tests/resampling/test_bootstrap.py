"""The bootstrap's answers, its limits and its checkpoints."""

import itertools
import json
import math
import pickle

import numpy as np
import pytest

import pgmkit as pk
from busy_machine import given_enough_time
from pgmkit.learning.structure.searching import run_search
from pgmkit.resampling import bootstrapping
from resampling.tables import chain, herds, noisy

QUICK = {"method": "hill_climb", "replicates": 20}


def test_against_every_possible_sample():
    counts = [5, 1, 1, 5]
    exact = 0
    for cells in itertools.product(range(13), repeat=4):
        if sum(cells) == 12:
            table = np.reshape(cells, (2, 2))
            expected = np.outer(table.sum(1), table.sum(0)) / 12
            gain = sum(n * math.log(n / e) for n, e in zip(cells, expected.flat, strict=True) if n)
            chance = math.factorial(12) * math.prod(
                (c / 12) ** n / math.factorial(n) for c, n in zip(counts, cells, strict=True)
            )
            exact += chance * (gain > math.log(12) / 2)
    merged = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    rows = {name: np.repeat(column, counts) for name, column in merged.items()}
    found = pk.bootstrap(rows, "hill_climb", score="bic", replicates=500)
    assert found.adjacency("a", "b") == pytest.approx(exact, abs=0.05)
    assert found.direction("a", "b") == 0.5
    assert pk.bootstrap(pk.Dataset(merged, weights=counts), **QUICK) == pk.bootstrap(rows, **QUICK)


@pytest.mark.parametrize("method", pk.methods.BY_NAME)
def test_every_method_finds_the_chain_and_obeys_knowledge(method):
    knowledge = pk.Knowledge(required=[("e", "d")], forbidden=[("b", "a")])
    found = pk.bootstrap(chain(), method, replicates=3, knowledge=knowledge)
    assert found.probability("e", "d") == found.probability("a", "b") == 1
    assert found.adjacency("b", "c") == 1
    assert {("e", "d"), ("a", "b")} <= set(found.consensus().arcs)


def test_results_repeat_whatever_the_threads_and_the_order_of_rows_and_columns():
    table = chain()
    found = pk.bootstrap(table, **QUICK, score="bic", threads=1)
    assert 0 < found.adjacency("c", "d") < 1
    assert (
        pk.bootstrap(table, **QUICK, score="bic", threads=3)
        == found
        == pickle.loads(pickle.dumps(found))
    )
    turned = pk.bootstrap(
        {name: table[name][::-1] for name in reversed(table)}, **QUICK, score="bic"
    )
    assert turned.to_pandas().equals(found.to_pandas())
    assert pk.bootstrap(table, **QUICK, score="bic", seed=1) != found
    assert "20 replicates by row" in repr(found)


def test_interventions_decide_a_direction():
    random = np.random.default_rng(0)
    cause, is_set = random.random(600) < 0.5, np.arange(600) < 200
    effect = np.where(is_set, random.random(600) < 0.5, noisy(cause, 0.1, random))
    table = {"cause": cause, "effect": effect}
    assert pk.bootstrap(table, **QUICK).probability("cause", "effect") == 0.5
    data = pk.Dataset(table, interventions={"effect": is_set})
    assert pk.bootstrap(data, **QUICK).probability("cause", "effect") == 1


def test_groups_show_the_uncertainty_that_rows_hide():
    table = {"x": [0, 0, 1, 1] * 250, "y": [0, 0, 1, 1] * 50 + [0, 1, 0, 1] * 200}
    data = pk.Dataset(table, groups=np.arange(1000) // 200)  # only the first links x and y
    assert pk.bootstrap(data, **QUICK, by="row").adjacency("x", "y") == 1
    by_group = pk.bootstrap(data, "hill_climb", replicates=200)
    assert by_group.adjacency("x", "y") == pytest.approx(1 - 0.8**5, abs=0.08)
    mixed = pk.bootstrap(pk.Dataset(herds(), groups="herd"), **QUICK, random_intercept=True)
    assert mixed.adjacency("x", "z") == 1
    assert mixed.adjacency("x", "y") < 0.5


def test_a_warning_from_the_replicates_is_given_once():
    x = np.random.default_rng(0).normal(size=50)
    with pytest.warns(pk.DataWarning, match="collinear") as caught:
        pk.bootstrap({"x": x, "twice": 2 * x}, **QUICK)
    assert len(caught) <= 2
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 0}, "at least 1"),
        ({"by": "farm"}, "'row' or 'group'"),
        ({"by": "group"}, "needs the rows' groups"),
        ({"max_parent": 2}, "did you mean 'max_parents'"),
        ({"score": lambda child, parents: 0.0}, "cannot see which rows"),
        ({"score": "bge"}, "continuous columns only"),
        ({"executor": 4}, "concurrent.futures.Executor"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pk.OptionError, match=message):
        pk.bootstrap(chain(), **options)


def test_data_that_cannot_be_resampled():
    with pytest.raises(pk.OptionError, match="needs the rows"):
        pk.bootstrap(pk.ScoreCache(chain()))
    with pytest.raises(pk.DataError, match="only one group"):
        pk.bootstrap(pk.Dataset(chain(), groups=[0] * 400))


@given_enough_time(0.5)
def test_a_time_limit_keeps_what_is_finished_and_ends_running_searches(time_limit):
    found = pk.bootstrap(chain(), "hill_climb", replicates=10**5, time_limit=time_limit)
    assert found.stopped == "time_limit"
    assert 0 < found.replicates < 10**5
    assert found.adjacency("a", "b") == 1
    with pytest.raises(pk.TooLarge, match="No replicate finished"):
        pk.bootstrap(chain(), pk.methods.Tabu(restarts=10**9), time_limit=0.1)


def interrupt(progress):
    if progress.fraction > 0:
        raise KeyboardInterrupt


def test_an_interrupted_run_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    file, whole = tmp_path / "run.checkpoint", pk.bootstrap(chain(), **QUICK)
    with pytest.raises(pk.Interrupted) as caught:
        pk.bootstrap(chain(), **QUICK, checkpoint=file, progress=interrupt)
    part = caught.value.result
    assert (part.stopped, 0 < part.replicates < 20) == ("interrupted", True)

    searches = []
    monkeypatch.setattr(
        bootstrapping, "run_search", lambda *a, **k: searches.append(1) or run_search(*a, **k)
    )
    assert pk.bootstrap(chain(), **QUICK, checkpoint=file, score="auto", starts=1) == whole
    assert len(searches) == 20 - part.replicates
    fewer = pk.bootstrap(chain(), "hill_climb", replicates=5, checkpoint=file)
    assert pk.bootstrap(chain(), **QUICK, checkpoint=file) == whole
    assert len(searches) == 20 - part.replicates
    assert fewer == pk.bootstrap(chain(), "hill_climb", replicates=5)


@pytest.mark.parametrize(
    "change",
    [
        {"data": chain(seed=1)},
        {"data": pk.Dataset(chain(), weights=[2] * 400)},
        {"data": pk.Dataset(chain(), interventions={"a": np.arange(400) < 9})},
        {"method": pk.methods.HillClimb(restarts=1)},
        {"seed": 1},
        {"score": pk.scores.BIC(penalty=2)},
        {"knowledge": pk.Knowledge(forbidden=[("b", "a")])},
        {"max_parents": 1},
        {"structure_prior": lambda count: -2.0 * count},
        {"start": pk.DAG(["a", "b"], [("a", "b")])},
    ],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path, change):
    file = tmp_path / "run.json"
    call = {
        "data": chain(),
        "method": "hill_climb",
        "replicates": 2,
        "knowledge": pk.Knowledge(forbidden=[("a", "b")]),
        "structure_prior": lambda count: -1.0 * count,
    }
    pk.bootstrap(**call, checkpoint=file)
    before = file.read_bytes()
    with pytest.raises(pk.OptionError, match=f"differs in: {next(iter(change))}\\."):
        pk.bootstrap(**call | change, checkpoint=file)
    assert file.read_bytes() == before


def test_a_damaged_or_foreign_checkpoint_is_refused_and_kept(tmp_path):
    file = tmp_path / "run.json"
    pk.bootstrap(chain(), **QUICK, checkpoint=file)
    good = file.read_bytes()
    assert len(json.loads(good)["replicates"]) == 20
    altered = [good.replace(b"[[0,[", b"[[0,[" + code) for code in (b"3", b"-1", b"[]", b"1e9")]
    for bad in (good[:-20], pickle.dumps(print), b"a,b\n1,2\n", *altered):
        file.write_bytes(bad)
        with pytest.raises(pk.FormatError, match=r"run\.json"):
            pk.bootstrap(chain(), **QUICK, checkpoint=file)
        assert file.read_bytes() == bad
    with pytest.raises(FileNotFoundError):
        pk.bootstrap(chain(), replicates=10**6, checkpoint=tmp_path / "absent" / "run.json")


def test_the_summary_of_pc_names_no_score():
    found = pk.bootstrap(chain(), pk.methods.PC(alpha=0.05), replicates=2, max_parents=2)
    assert repr(found).splitlines()[1] == "  PC, with alpha=0.05, max_parents=2"


def test_an_option_of_the_data_is_sent_to_dataset():
    with pytest.raises(pk.OptionError, match=r"Dataset\(data, groups="):
        pk.bootstrap(chain(), groups="a")


def test_a_pickle_holds_no_rows():
    values = np.random.default_rng(0).normal(size=(2, 200)).cumsum(axis=0)
    found = pk.bootstrap({"a": values[0], "b": values[1]}, replicates=3)
    found.draw()
    assert values[0, 7].tobytes() not in (pickled := pickle.dumps(found))
    assert pickle.loads(pickled).adjacency("a", "b") == 1
