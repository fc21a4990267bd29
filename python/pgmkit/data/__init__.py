"""Reading tables and encoding their columns."""

from pgmkit.data.dataset import Dataset, as_dataset
from pgmkit.data.discretisation import discretise
from pgmkit.data.matching import StateIndex
from pgmkit.data.rows import encode_rows
from pgmkit.data.sources import Source
from pgmkit.data.values import State

__all__ = ["Dataset", "Source", "State", "StateIndex", "as_dataset", "discretise", "encode_rows"]
