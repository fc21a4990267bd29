"""Learning again from parts of the data: the bootstrap and cross-validation."""

from pgmkit.resampling.bootstrapping import Bootstrap, bootstrap
from pgmkit.resampling.effect_intervals import BootstrapEffect
from pgmkit.resampling.effects import bootstrap_effect
from pgmkit.resampling.validation import CrossValidation, cross_validate

__all__ = [
    "Bootstrap",
    "BootstrapEffect",
    "CrossValidation",
    "bootstrap",
    "bootstrap_effect",
    "cross_validate",
]
