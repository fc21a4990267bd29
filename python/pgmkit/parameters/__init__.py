"""The conditional distributions at a network's nodes, and their estimation from data."""

from pgmkit.parameters.conditional import Conditional
from pgmkit.parameters.estimation import estimate_tables
from pgmkit.parameters.regression import ConditionalGaussian, Regression
from pgmkit.parameters.table import Table

__all__ = ["Conditional", "ConditionalGaussian", "Regression", "Table", "estimate_tables"]
