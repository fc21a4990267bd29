"""Arrays whose items lie at odd addresses, as Dask delivers them, give the usual results."""

import pickle

import numpy as np
import pytest

import pgmkit as pk


def misaligned(thing):
    buffers = []
    frame = pickle.dumps(thing, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(frame, buffers=[memoryview(bytearray(1) + b.raw())[1:] for b in buffers])


RANDOM = np.random.default_rng(0)
CODES = RANDOM.integers(3, size=(900, 3)).cumsum(axis=1) % 4
NUMBERS = RANDOM.normal(size=(900, 3)).cumsum(axis=1)
WEIGHTS = RANDOM.uniform(1, 2, 900)
MANY = pk.Dataset({"a": np.arange(900) % 300, "b": CODES[:, 0]}, types="categorical")
WEIGHTED = pk.Dataset(CODES, weights=WEIGHTS)
MIXED = pk.Dataset({"a": CODES[:, 0], "x": NUMBERS[:, 0], "y": NUMBERS[:, 1]}, weights=WEIGHTS)


def likelihoods(rows):
    return pk.learn(rows).log_likelihood(rows).tolist()


@pytest.mark.parametrize(
    ("job", "given"),
    [
        *((likelihoods, rows) for rows in (CODES, NUMBERS, MANY, WEIGHTED, MIXED)),
        (lambda cache: pk.search(cache).score, pk.ScoreCache(CODES)),
        (lambda rows: pk.search(rows, "pc").cpdag, MIXED),
        (lambda rows: pk.learn_markov(rows, objective="likelihood").features, WEIGHTED),
        (lambda rows: pk.learn_tractable(rows).log_likelihood(rows).tolist(), WEIGHTED),
        (lambda net: net.marginals({"b": [1, 2]})["a"].tolist(), pk.learn(MANY)),
    ],
)
def test_results_do_not_depend_on_alignment(job, given):
    assert not misaligned(NUMBERS).flags.aligned
    assert job(misaligned(given)) == job(given)
