"""Independent starts of a search."""

import pytest

import pgmkit as pk
from busy_machine import given_enough_time

DATA = pk.examples.random_network(25, seed=2).sample(1000)


def test_the_best_start_wins_and_the_first_is_the_plain_search():
    plain, found = (pk.search(DATA, "hill_climb", score="bic", starts=n) for n in (1, 8))
    assert found.runs[0] == plain.runs[0]
    assert len(found.runs) == 8
    assert found.score == pytest.approx(max(run.score for run in found.runs))
    assert found.score == pytest.approx(pk.score(found.dag, DATA, "bic"))
    assert found.score > plain.score


@given_enough_time(0.3)
def test_local_starts_divide_the_time(time_limit):
    seen = []
    found = pk.search(DATA, "anneal", starts=3, time_limit=time_limit, progress=seen.append)
    assert found.stopped == "time_limit"
    assert seen[-1].score == found.score
    assert len(found.runs) >= 3  # the first start leaves time for the others
    assert pk.search(DATA, starts=1000, time_limit=0).stopped == "time_limit"


def test_an_interruption_keeps_the_best_so_far():
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(pk.Interrupted) as caught:
        pk.search(DATA, pk.methods.Tabu(restarts=10**9), starts=2, progress=interrupt)
    assert caught.value.result.stopped == "interrupted"
    assert caught.value.result.score == pytest.approx(pk.score(caught.value.result.dag, DATA))
