"""The hybrid evolutionary algorithm."""

import pytest

import pgmkit as pk
from learning.structure.helpers import sampled


@pytest.mark.parametrize("score", ["mdl", "k2"])
def test_comes_close_to_the_optimum(score):
    data = sampled(14, 3000, seed=3)
    best = pk.search(data, "exact", score=score, max_parents=3).score
    found = pk.search(data, "evolutionary", score=score, max_parents=3)
    assert found.score == pytest.approx(best, rel=0.002)


def test_joins_only_the_pairs_that_the_tests_leave():
    data = sampled(8, 1000, seed=1)
    method = pk.methods.Evolutionary(test=lambda x, y, given: float("x1" in (x, y) and bool(given)))
    assert pk.search(data, "tabu").dag.markov_blanket("x1")
    assert not pk.search(data, method).dag.markov_blanket("x1")


def test_says_when_the_generations_ran_out():
    found = pk.search(sampled(8, 200), pk.methods.Evolutionary(generations=3, restarts=1))
    assert (found.stopped, [run.steps for run in found.runs]) == ("max_steps", [3, 3])
