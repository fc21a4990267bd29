"""Public names are imported on first use."""

import subprocess
import sys

import pytest

import pgmkit as pk


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_heavy_libraries_wait_until_they_are_needed():
    loaded = run("import sys; from pgmkit import *; print(*sys.modules)")
    assert "pgmkit.learning.markov" in loaded
    heavy = {"distributed", "matplotlib", "pandas", "pyarrow", "pygraphviz", "scipy", "sklearn"}
    assert heavy.isdisjoint(loaded)


def test_a_markov_network_does_not_load_its_learners():
    loaded = run("import sys; from pgmkit import MarkovNetwork; print(*sys.modules)")
    assert "pgmkit.learning.markov.learners" not in loaded


def test_threads_may_be_the_first_to_use_a_name():
    code = """
import concurrent.futures, sys
import pgmkit as pk
sys.setswitchinterval(1e-5)
with concurrent.futures.ThreadPoolExecutor(len(pk.__all__)) as pool:
    print(*pool.map(lambda name: getattr(pk, name).__name__.split(".")[-1], pk.__all__))
"""
    assert run(code) == pk.__all__


def test_names():
    assert {"learn", "MarkovNetwork", "__version__"} <= set(dir(pk))
    assert pk.__version__[0].isdigit()
    with pytest.raises(AttributeError, match="lern"):
        pk.lern  # noqa: B018


def test_the_base_of_models_may_be_imported_first():
    """As some commands do."""
    loaded = run("import sys, pgmkit.models.model; print(*sys.modules)")
    assert "pgmkit.models.bayesian" not in loaded
