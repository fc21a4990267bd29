"""Tractable networks: the model and its learner."""

from pgmkit.tractable.learning import learn_tractable
from pgmkit.tractable.network import TractableNetwork

__all__ = ["TractableNetwork", "learn_tractable"]
