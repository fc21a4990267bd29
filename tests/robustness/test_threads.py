"""Several threads at once, on shared objects that have built nothing yet."""

import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pgmkit as pk
from formats.saved import FILES, is_cache

THREADS = 4
MODELS = [path for path in FILES if path.suffix == ".json" and not is_cache(path)]


@pytest.fixture(autouse=True)
def _switch_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def assert_threads_agree(make, calls):
    """Each thread starts at another call. All must get what one thread gets from its own object."""
    alone, shared, together = make(), make(), threading.Barrier(THREADS)
    expected = [call(alone) for call in calls]
    filters = list(warnings.filters)

    def work(thread):
        together.wait()
        for index in np.roll(range(len(calls)), thread // 2):
            np.testing.assert_equal(calls[index](shared), expected[index])

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))
    assert warnings.filters == filters


@pytest.mark.filterwarnings("ignore::pgmkit.InferenceWarning")
@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_model(path):
    if isinstance(loaded := pk.load(path), pk.PAG):
        return assert_threads_agree(lambda: pk.load(path), [repr, lambda pag: pag.edges])
    rows = loaded.sample(10)
    names = [name for name in rows.names if name not in getattr(loaded, "static", ())]
    first, last = names[0], names[-1]
    options = {"samples": 50, "threads": 2}
    calls = [
        (lambda model: model.query(first, **options).values)
        if isinstance(loaded, pk.Model)
        else (lambda model: model.forecast(rows, 2, **options).to_pandas().to_csv()),
        lambda model: model.predict(rows, last, **options),
        lambda model: model.log_likelihood(rows, **options),
        lambda model: model.sample(5).to_arrow().to_pydict(),
        repr,
    ]
    assert_threads_agree(lambda: pk.load(path), calls)


def test_a_dataset():
    calls = [
        lambda rows: pk.search(rows, threads=2).score,
        lambda rows: pk.search(rows, "pc", threads=2).dag.arcs,
        lambda rows: pk.learn(rows, "ges").table("lung"),
        lambda rows: pk.test_independence(rows, "lung", "smoke").p_value,
        lambda rows: pk.bootstrap(rows, "tabu", replicates=2).probability("smoke", "lung"),
    ]
    assert_threads_agree(lambda: pk.examples.asia().sample(400), calls)


def test_a_cache_and_results():
    rows = pk.examples.asia().sample(400)

    def make():
        cache = pk.ScoreCache(rows, score="bdeu", max_parents=2, prune=False)
        return cache, pk.search(rows), pk.posterior(rows, max_parents=2)

    calls = [
        lambda shared: pk.search(shared[0], threads=2).score,
        lambda shared: pk.posterior(shared[0]).probability("smoke", "lung"),
        lambda shared: (shared[1].cpdag.edges, len(shared[1].trace)),
        lambda shared: [dag.arcs for dag in shared[2].sample_dags(3)],
        lambda shared: shared[2].consensus().arcs,
    ]
    assert_threads_agree(make, calls)
