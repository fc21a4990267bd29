"""The posterior over the parameters of a network."""

from pgmkit.parameter_posterior.intervals import CredibleIntervals
from pgmkit.parameter_posterior.posterior import ParameterPosterior

__all__ = ["CredibleIntervals", "ParameterPosterior"]
