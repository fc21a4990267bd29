"""Fitted models: making them and using them."""

from pgmkit.models.bayesian_network import BayesianNetwork
from pgmkit.models.fitting import fit
from pgmkit.models.marginal_likelihood import marginal_likelihood

__all__ = ["BayesianNetwork", "fit", "marginal_likelihood"]
