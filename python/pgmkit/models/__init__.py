"""Fitted models: making them, using them and loading them."""

from pgmkit.models.bayesian_network import BayesianNetwork, load
from pgmkit.models.fitting import fit

__all__ = ["BayesianNetwork", "fit", "load"]
