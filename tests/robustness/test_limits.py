"""The size limits of docs/limits.md, and calls under a cap on memory."""

import gzip
import os
import sys

import numpy as np
import pytest

import pgmkit as pk
from pgmkit.base.memory import group_limits
from robustness.programs import run_program

needs_a_cap = pytest.mark.skipif(
    sys.platform != "linux" or "san" in os.environ.get("LD_PRELOAD", ""),
    reason="needs a cap on addresses, of which sanitisers reserve terabytes",
)


def with_states(count):
    return pk.Dataset({"a": np.arange(count)}, types="categorical")


def with_parents(count):
    rows = {str(parent): ["x", "x"] for parent in range(count)}
    return pk.fit(pk.DAG([*rows, "y"], [(name, "y") for name in rows]), rows | {"y": ["a", "b"]})


def with_coefficients(count):
    rows = {"a": np.arange(1500) % count, "y": np.arange(1500) % 7}
    return pk.local_score(
        pk.Dataset(rows, types={"a": "categorical", "y": "count"}), "y", ["a"], "bic"
    )


def with_targets(count):
    net = pk.fit(pk.DAG(rows := {str(node): ["x", "x"] for node in range(count)}), rows)
    return net.query(list(rows))


@pytest.mark.parametrize(
    ("job", "most", "error"),
    [
        (with_states, 65_535, pk.DataError),
        (with_parents, 31, pk.TooLarge),
        (with_coefficients, 500, pk.TooLarge),
        (with_targets, 32, pk.TooLarge),
    ],
)
def test_a_limit_is_reached_but_not_passed(job, most, error):
    job(most)
    with pytest.raises(error, match=f"{most:,}"):
        job(most + 1)


def test_a_score_takes_at_most_1e260_configurations():
    rows = pk.Dataset({str(column): ["x", "y"] for column in range(865)})
    assert np.isfinite(pk.local_score(rows, "0", rows.names[1:864], "bdeu"))
    with pytest.raises(pk.TooLarge, match="1e260"):
        pk.local_score(rows, "0", rows.names[1:], "bdeu")


def test_a_budget_of_edges_past_the_limit_is_refused():
    asia = pk.examples.asia()
    with pytest.raises(pk.OptionError, match="4,294,967,294"):
        pk.learn_tractable(asia.sample(20), max_edges=2**32)
    with pytest.raises(pk.OptionError, match="4,294,967,294"):
        pk.TractableNetwork.from_network(asia, max_edges=2**32)


@pytest.mark.parametrize("make", [pk.examples.random_network, pk.examples.random_gaussian_network])
def test_a_random_network_must_fit_in_memory(make):
    with pytest.raises(pk.TooLarge, match="nodes"):
        make(10**11)


def test_the_graphical_lasso_must_fit_in_memory():
    rows = pk.Dataset(np.random.default_rng(0).normal(size=(40, 2000)))
    with pytest.raises(pk.TooLarge, match="2,000 columns"):
        pk.learn_markov(rows, memory_limit=1e8)


@pytest.mark.parametrize(
    "call",
    [
        pk.Dataset,
        pk.search,
        pk.learn,
        pk.learn_markov,
        pk.learn_tractable,
        pk.posterior,
        pk.bootstrap,
        pk.ScoreCache,
        pk.markov_blankets,
        pk.discretise,
        lambda file, **options: pk.fit(pk.DAG(["a"]), file, **options),
    ],
)
def test_a_file_is_unpacked_only_as_far_as_the_memory_limit(tmp_path, call):
    (file := tmp_path / "endless.csv.gz").write_bytes(gzip.compress(b"a" * 10**6) * 10_000)
    with pytest.raises(pk.TooLarge, match=r"reading even the start.*10 MB"):
        call(file, memory_limit=1e7)


def test_the_limits_of_enclosing_control_groups_count(tmp_path):
    files = {
        "memberships": "4:memory:/slurm/job\n3:cpu:/other\n0::/user/session",
        "user/session/memory.max": "max",
        "user/memory.max": "3000",
        "memory/slurm/job/memory.limit_in_bytes": "2000",
        "memory/memory.limit_in_bytes": "9000",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert sorted(group_limits(tmp_path / "memberships", tmp_path)) == [2000, 3000, 9000]
    assert list(group_limits(tmp_path / "absent", tmp_path)) == []


@needs_a_cap
def test_the_defaults_obey_a_cap_and_running_out_is_an_error(tmp_path):
    program = """
        import os, resource, signal
        import pgmkit as pk

        net = pk.examples.random_network(40)
        rows = net.sample(3000)
        pk.search, pk.bootstrap  # imported now, since Python cannot load a module without room

        def under(cap, job):
            if os.fork() == 0:
                signal.alarm(60)
                resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
                try:
                    job()
                except (pk.TooLarge, MemoryError) as error:
                    os._exit(1 if isinstance(error, pk.TooLarge) else 2)
                os._exit(0)
            return os.waitstatus_to_exitcode(os.wait()[1])

        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        cap = used + 10**9
        assert under(cap, lambda: net.sample(cap // 40)) == 1
        assert under(cap, lambda: net.sample(cap // 10, memory_limit=1e15)) == 2
        assert under(cap, lambda: pk.search(rows, "hill_climb", threads=1024)) == 0
        for spare in (0, 1, 9, 17, 40):
            for job in (
                lambda: pk.search(rows, "hill_climb", threads=3),
                lambda: net.marginals(rows, threads=3),
                lambda: pk.bootstrap(rows, "chow_liu", replicates=2),
            ):
                assert under(used + (spare << 20), job) in (0, 2), spare
        print("sound")
    """
    assert run_program(tmp_path, program) == "sound\n"


def test_a_whole_number_past_the_range_of_floats_is_refused():
    with pytest.raises(pk.OptionError, match="finite number"):
        pk.scores.BIC(penalty=10**400)
