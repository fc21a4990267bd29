"""The built-in networks and the example table."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from models.bayesian.random_models import assert_same
from pgmkit.base.errors import OptionError, TooLarge
from pgmkit.examples import asia, random_network
from pgmkit.models.loading import load


def test_asia_has_the_published_marginals():
    net = asia()
    rows = pd.DataFrame(itertools.product(["yes", "no"], repeat=8), columns=net.dag.nodes)
    marginals = np.exp(net.log_likelihood(rows)) @ (rows == "yes")
    expected = [0.01, 0.0104, 0.5, 0.055, 0.45, 0.0648, 0.1103, 0.4360]
    assert list(marginals) == pytest.approx(expected, abs=5e-5)


def test_asia_is_the_repositorys(shared):
    assert_same(asia(), load(shared / "data/networks/asia.bif.gz"))


def test_the_example_table_is_what_its_stated_call_gives():
    text = (Path(__file__).parents[3] / "examples/asia.csv").read_text()
    assert text == asia().sample(5000, seed=0).to_pandas().to_csv(index=False)


def test_random_networks_obey_their_options():
    net = random_network(400, seed=3, states=(2, 5), mean_parents=2, max_parents=3)
    assert {len(states) for states in net.states.values()} == {2, 3, 4, 5}
    assert max(len(net.dag.parents(name)) for name in net.states) == 3
    assert len(net.dag.arcs) == pytest.approx(800, rel=0.1)
    assert random_network(5, max_parents=0).dag.arcs == ()
    assert_same(random_network(9, seed=1), random_network(9, seed=1))
    assert random_network(9, seed=1).dag != random_network(9, seed=2).dag


def test_bad_options_are_refused():
    with pytest.raises(OptionError, match="states"):
        random_network(5, states=(3, 2))
    with pytest.raises(TooLarge):
        random_network(60, mean_parents=50, max_parents=50)
