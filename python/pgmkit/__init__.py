"""Learn probabilistic graphical models from data."""

import importlib
from typing import TYPE_CHECKING

from pgmkit import examples, methods, priors, scores
from pgmkit.averaging import MixingWarning, Posterior, posterior
from pgmkit.causal import Effect
from pgmkit.data import Dataset, discretise
from pgmkit.errors import (
    DataError,
    DataWarning,
    Error,
    FormatError,
    ImpossibleEvidence,
    Interrupted,
    KnowledgeError,
    OptionError,
    TooLarge,
)
from pgmkit.graph import DAG, PDAG, compare
from pgmkit.independence import markov_blanket, markov_blankets, test_independence
from pgmkit.inference import Answer, InferenceWarning
from pgmkit.knowledge import Knowledge
from pgmkit.learning import learn
from pgmkit.loading import load
from pgmkit.markov import *  # noqa: F403
from pgmkit.models import BayesianNetwork, fit, marginal_likelihood
from pgmkit.progress import Progress
from pgmkit.resampling import Bootstrap, CrossValidation, bootstrap, cross_validate
from pgmkit.structure import ScoreCache, SearchResult, local_score, score, search
from pgmkit.tractable import *  # noqa: F403
from pgmkit.uncertainty import CredibleIntervals, ParameterPosterior

__all__ = [
    "DAG",
    "PDAG",
    "Answer",
    "BayesianNetwork",
    "Bootstrap",
    "CredibleIntervals",
    "CrossValidation",
    "DataError",
    "DataWarning",
    "Dataset",
    "Effect",
    "Error",
    "FormatError",
    "ImpossibleEvidence",
    "InferenceWarning",
    "Interrupted",
    "Knowledge",
    "KnowledgeError",
    "MixingWarning",
    "OptionError",
    "ParameterPosterior",
    "Posterior",
    "Progress",
    "ScoreCache",
    "SearchResult",
    "TooLarge",
    "bootstrap",
    "compare",
    "cross_validate",
    "discretise",
    "examples",
    "fit",
    "learn",
    "load",
    "local_score",
    "marginal_likelihood",
    "markov_blanket",
    "markov_blankets",
    "methods",
    "posterior",
    "priors",
    "score",
    "scores",
    "search",
    "test_independence",
]

if TYPE_CHECKING:
    from pgmkit import sklearn as sklearn
else:

    def __getattr__(name):
        """scikit-learn is optional and slow to import, so `pgmkit.sklearn` waits for first use."""
        if name == "sklearn":
            return importlib.import_module("pgmkit.sklearn")
        raise AttributeError(f"module 'pgmkit' has no attribute {name!r}")
