"""The engines of models that are given by features, which may be too long for tables.

Their likelihoods and evidence are not normalised: the model subtracts its partition function.
"""

from pgmkit.inference.markov.choice import MarkovEngines

__all__ = ["MarkovEngines"]
