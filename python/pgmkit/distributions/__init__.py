"""The conditional distributions at a network's nodes, and their estimation from data."""

from pgmkit.distributions.conditional import Conditional
from pgmkit.distributions.regression import ConditionalGaussian, Regression
from pgmkit.distributions.table import Table
from pgmkit.distributions.tree import Leaf, Tree

__all__ = ["Conditional", "ConditionalGaussian", "Leaf", "Regression", "Table", "Tree"]
