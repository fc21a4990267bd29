"""Markov networks: the model and its learners."""

from pgmkit.markov.feature import Feature
from pgmkit.markov.gaussian import GaussianMarkovNetwork
from pgmkit.markov.learning import fit_markov, learn_markov
from pgmkit.markov.network import MarkovNetwork

__all__ = ["Feature", "GaussianMarkovNetwork", "MarkovNetwork", "fit_markov", "learn_markov"]
