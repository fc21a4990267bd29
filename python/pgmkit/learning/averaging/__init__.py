"""The posterior over structures."""

from pgmkit.learning.averaging.computing import posterior
from pgmkit.learning.averaging.diagnostics import MixingWarning
from pgmkit.learning.averaging.result import Posterior

__all__ = ["MixingWarning", "Posterior", "posterior"]
