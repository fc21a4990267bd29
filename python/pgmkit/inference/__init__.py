"""Answering questions about a model."""

from pgmkit.base.errors import InferenceWarning
from pgmkit.inference.answer import Answer
from pgmkit.inference.approximate import FACTOR_ENGINES
from pgmkit.inference.exact import EXACT_METHODS

METHODS = ("auto", *EXACT_METHODS, *FACTOR_ENGINES)

__all__ = ["Answer", "InferenceWarning"]
