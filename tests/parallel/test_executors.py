"""Every job gives the same result on threads, processes and Dask workers."""

import json
import multiprocessing
import os
import pickle
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner

import pgmkit as pk
from busy_machine import given_enough_time
from pgmkit.base.context import Context
from pgmkit.cli.bootstrap import bootstrap as command
from pgmkit.parallel import spread, tasks, timing
from resampling.tables import chain, herds

DATA = pk.examples.random_network(10, seed=1).sample(500)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        yield request.getfixturevalue("processes")
    else:
        request.getfixturevalue("workers")
        yield request.getfixturevalue("client")


def listed(cache):
    return {name: list(cache.parent_sets(name).items()) for name in cache.names}


@pytest.mark.parametrize(
    "job",
    [
        lambda **how: pk.bootstrap(DATA, "tabu", replicates=30, **how),
        lambda **how: pk.cross_validate(DATA, "hill_climb", folds=3, **how),
        lambda **how: pk.search(DATA, pk.methods.Tabu(restarts=2), starts=3, **how),
        lambda **how: pk.search(pk.ScoreCache(DATA), pk.methods.OBS(restarts=2), **how),
        lambda **how: listed(pk.ScoreCache(DATA, "bdeu", max_parents=2, **how)),
        lambda **how: pk.posterior(DATA, sweeps=500, **how),
    ],
    ids=["bootstrap", "folds", "starts", "one start", "cache", "chains"],
)
def test_results_are_those_of_a_local_run(executor, job):
    assert job(executor=executor) == job()


def test_errors_and_warnings_reach_the_caller(executor):
    with pytest.raises(pk.OptionError, match="continuous columns only"):
        pk.bootstrap(DATA, score="bge", executor=executor)
    with pytest.warns(pk.DataWarning, match="constant column"):
        pk.bootstrap({"x": [0.5] * 9, "y": np.arange(9) / 2}, replicates=2, executor=executor)


def test_the_time_limit_holds(executor):
    found = pk.search(DATA, "anneal", starts=5, time_limit=0.2, executor=executor)
    assert found.stopped == "time_limit"
    with pytest.raises(pk.TooLarge, match="time_limit"):
        pk.bootstrap(DATA, pk.methods.Tabu(restarts=10**9), time_limit=0.1, executor=executor)


@pytest.mark.filterwarnings("ignore::pgmkit.MixingWarning")
@given_enough_time(0.6)
def test_items_that_wait_for_a_worker_get_their_share_of_the_time(time_limit):
    with ThreadPoolExecutor(1) as pool:
        sampled = pk.posterior(
            chain(), chains=3, sweeps=10**9, time_limit=2 * time_limit, executor=pool
        )
        found = pk.search(DATA, "anneal", starts=3, time_limit=time_limit, executor=pool)
    assert (sampled.diagnostics.chains, sampled.stopped) == (3, "time_limit")
    assert all(run.steps > 0 for run in found.runs)


class Unstaffed(Executor):
    def submit(self, function, *arguments):
        return Future()


def test_chains_do_not_wait_for_a_worker_beyond_the_time_limit(monkeypatch):
    monkeypatch.setattr(timing, "_SECONDS_TO_REPORT_BACK", 0)
    with pytest.raises(pk.TooLarge, match="waiting for a worker"):
        pk.posterior(DATA, "mcmc", time_limit=0.1, executor=Unstaffed())


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (DATA, {"prune": False, "max_parents": {DATA.names[0]: 1}}),
        (DATA, {"score": "bdeu", "prune": False, "max_parents": 2}),
        (DATA, {"score": "k2", "structure_prior": "size"}),
        (chain(), {"knowledge": pk.Knowledge(covariates=["e"], required=[("a", "b")])}),
        (herds(), {"score": "laplace"}),
        (dict(enumerate(np.random.default_rng(0).normal(size=(70, 90)))), {"max_parents": 1}),
    ],
)
def test_shards_make_the_same_cache(data, options):
    with ThreadPoolExecutor(2) as pool:
        assert listed(pk.ScoreCache(data, executor=pool, **options)) == listed(
            pk.ScoreCache(data, **options)
        )


class Strangers(Executor):
    """Gives tasks to make-believe processes in turn, and notes the size of each."""

    def __init__(self, count):
        self.memories, self.sizes = [{} for _ in range(count)], []

    def submit(self, function, *arguments):
        message, future = pickle.dumps(arguments), Future()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tasks, "_received", self.memories[len(self.sizes) % len(self.memories)])
            future.set_result(function(*pickle.loads(message)))
        self.sizes.append(len(message))
        return future


@pytest.mark.parametrize(("count", "max_sent"), [(1, 1), (4, 16), (10**4, 300)])
def test_data_goes_to_each_worker_a_few_times_and_work_goes_in_chunks(count, max_sent):
    pool, table = Strangers(count), chain(4000)
    found = pk.bootstrap(table, "hill_climb", replicates=300, executor=pool)
    assert found == pk.bootstrap(table, "hill_climb", replicates=300)
    assert sum(size > 4000 for size in pool.sizes) <= max_sent
    assert count > 4 or len(pool.sizes) < 250


def exit_at_once(shared, item, poll):
    os._exit(1)


def test_a_broken_pool_is_an_error():
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool, pytest.raises(pk.Error, match="executor failed"):
        spread(exit_at_once, None, 2, {}, executor=pool, context=Context())


def test_a_function_that_cannot_be_sent_is_named(processes):
    with pytest.raises(pk.OptionError, match="top level of a module"):
        pk.search(DATA, structure_prior=lambda count: 0.0, executor=processes)


def test_ctrl_c_frees_the_workers_of_a_cluster(client, workers):
    def interrupt(progress):
        if progress.seconds > 0.5:
            raise KeyboardInterrupt

    endless = pk.methods.Tabu(restarts=10**9)
    with pytest.raises(pk.Interrupted):
        pk.bootstrap(DATA, endless, executor=client, progress=interrupt)
    assert pk.bootstrap(DATA, replicates=2, executor=client, time_limit=60).stopped == "finished"


def test_the_command_on_a_cluster(client, workers, tmp_path):
    DATA.to_pandas().to_csv(table := tmp_path / "table.csv", index=False)
    line = [str(table), "--replicates", "10", "--json"]
    local = CliRunner().invoke(command, line)
    remote = CliRunner().invoke(command, [*line, "--scheduler", client.scheduler.address])
    assert json.loads(remote.stdout) == json.loads(local.stdout)


def test_the_command_without_dask_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = CliRunner().invoke(command, ["table.csv", "--scheduler", "tcp://127.0.0.1:0"])
    assert result.exit_code == 1
    assert 'pip install ".[cluster]"' in result.stderr


def test_a_worker_killed_mid_run_changes_nothing(client, workers):
    """Last, as it leaves one worker."""
    options = {"method": "tabu", "replicates": 600}
    killed_at = []

    def kill_one(progress):
        if progress.fraction > 0.1 and not killed_at:
            workers[0].kill()
            killed_at.append(progress.fraction)

    found = pk.bootstrap(DATA, **options, executor=client, progress=kill_one)
    assert killed_at[0] < 1
    assert workers[0].wait() != 0
    assert found == pk.bootstrap(DATA, **options)
