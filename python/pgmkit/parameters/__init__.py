"""The conditional distributions at a network's nodes, and their estimation from data."""

from pgmkit.parameters.conditional import Conditional
from pgmkit.parameters.estimation import estimate_tables
from pgmkit.parameters.regression import ConditionalGaussian, Regression
from pgmkit.parameters.table import Table
from pgmkit.parameters.tree import Leaf, Tree

__all__ = [
    "Conditional",
    "ConditionalGaussian",
    "Leaf",
    "Regression",
    "Table",
    "Tree",
    "estimate_tables",
]
