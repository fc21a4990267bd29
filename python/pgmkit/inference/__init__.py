"""Answering questions about a model."""

from pgmkit.base.errors import InferenceWarning
from pgmkit.inference.answer import Answer
from pgmkit.inference.approximate import FACTOR_ENGINES
from pgmkit.inference.exact import EXACT_METHODS
from pgmkit.inference.ranges import Between

METHODS = ("auto", *EXACT_METHODS, *FACTOR_ENGINES)

__all__ = ["Answer", "Between", "InferenceWarning"]
