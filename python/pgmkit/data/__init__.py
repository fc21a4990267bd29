"""Reading tables and encoding their columns."""

from pgmkit.data.dataset import Dataset, as_dataset, encode_rows
from pgmkit.data.matching import StateIndex
from pgmkit.data.sources import Source
from pgmkit.data.values import State

__all__ = ["Dataset", "Source", "State", "StateIndex", "as_dataset", "encode_rows"]
