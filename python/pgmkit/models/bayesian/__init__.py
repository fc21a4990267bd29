"""Bayesian networks: fitting them and using them."""

from pgmkit.models.bayesian.fitting import fit
from pgmkit.models.bayesian.marginal_likelihood import marginal_likelihood
from pgmkit.models.bayesian.network import BayesianNetwork

__all__ = ["BayesianNetwork", "fit", "marginal_likelihood"]
