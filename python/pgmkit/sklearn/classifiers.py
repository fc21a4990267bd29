"""The three classifiers, which differ in how they choose their graph."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from pgmkit import methods
from pgmkit.base.context import Clock
from pgmkit.base.docstrings import documented
from pgmkit.base.warn import collected
from pgmkit.data import Dataset
from pgmkit.data.repeats import merged
from pgmkit.graph import DAG, Arc
from pgmkit.graph.knowledge import Knowledge
from pgmkit.graph.walks import neighbours_in
from pgmkit.learning.bayesian import learn
from pgmkit.learning.structure import search
from pgmkit.learning.structure.objective import ScoreOption
from pgmkit.learning.structure.settings import MaxParents
from pgmkit.models.bayesian import BayesianNetwork, fit
from pgmkit.priors import Prior
from pgmkit.sklearn.base import Alpha, Classifier, Types
from pgmkit.sklearn.parameters import fit_star, informative
from pgmkit.sklearn.selections import thinned

# The usual rule of thumb for the terms of a regression.
_ROWS_PER_PARENT = 10
# From so many rows, a sample is searched first. A larger one is slower, and gives a better start.
# Rules of thumb.
_LONG_TABLE, _PILOT_ROWS = 500_000, 50_000


@documented
class NaiveBayes(Classifier):
    """Naive Bayes, which assumes that the features are independent given the class.

    Within each class, a categorical feature has its Dirichlet posterior predictive distribution, a
    continuous one is normal, and a count is Poisson. If a continuous feature is constant within a
    class, its variance there is its overall variance divided by the number of rows plus one.

    Args:
        {classifier.alpha, classifier.types, classifier.unseen, threads}

    Attributes:
        {classes_, network_, target_, notes_}

    Examples:
        >>> import pgmkit as pk
        >>> model = pk.sklearn.NaiveBayes().fit([["rain"], ["sun"], ["sun"]], [0, 1, 1])
        >>> model.predict([["sun"]]).tolist()
        [1]
    """

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        types: Types = None,
        unseen: str = "missing",
        threads: int | None = None,
    ) -> None:
        self.alpha, self.types, self.unseen, self.threads = alpha, types, unseen, threads

    def _learn(self, data: Dataset, target: str, prior: Prior | None) -> BayesianNetwork:
        return fit_star(data, target, informative(data, target), prior, self.threads)


@documented
class TAN(Classifier):
    """Tree-augmented naive Bayes (Friedman, Geiger & Goldszmidt 1997).

    Each feature depends on the class and on at most one other feature. Counts are not accepted.
    With missing values among numeric features, the fit uses Monte Carlo EM and is much slower.

    Args:
        {classifier.alpha}
        structure_score: The score that the tree maximises. "loglik" is equivalent to conditional
            mutual information. "bic" omits the arcs whose gain is less than their penalty.
        {classifier.types, classifier.unseen, threads}

    Attributes:
        {classes_, network_, target_, notes_}

    Examples:
        >>> import pgmkit as pk
        >>> X, y = [["a", "p"], ["a", "q"], ["b", "p"], ["b", "q"]] * 5, [0, 1, 1, 0] * 5
        >>> pk.sklearn.TAN().fit(X, y).score(X, y)
        1.0
    """

    def __init__(
        self,
        *,
        alpha: Alpha = 1.0,
        structure_score: ScoreOption = "loglik",
        types: Types = None,
        unseen: str = "missing",
        threads: int | None = None,
    ) -> None:
        self.alpha, self.types, self.unseen, self.threads = alpha, types, unseen, threads
        self.structure_score = structure_score

    def _learn(self, data: Dataset, target: str, prior: Prior | None) -> BayesianNetwork:
        features, model = informative(data, target), "conditional_gaussian"
        data = _informative_columns(data, target)
        found = search(
            data,
            "chow_liu",
            score=self.structure_score,
            local_model=model,
            knowledge=Knowledge(covariates=[target]),
            max_parents=1,
            threads=self.threads,
            progress=False,
        )
        # Which way a tree points is a tie for the score, but not for the prior.
        roots = sorted(features, key=lambda name: (name not in data.states, name))
        tree = _rooted([arc for arc in found.dag.arcs if target not in arc], roots)
        dag = DAG(data.names, [*tree, *((target, name) for name in features)])
        return fit(dag, data, local_model=model, prior=prior, threads=self.threads)


@documented
class NetworkClassifier(Classifier):
    """A network learned over the features and the class together, as by `pgmkit.learn`.

    Args:
        method: The search method, as a name or an object from `pgmkit.methods`. If some features
            are numeric, "auto" is tabu search. If none are, and there are at least 500,000 rows, it
            searches a sample and then improves that graph by hill climbing on all the rows.
        {classifier.alpha}
        structure_score: The `score` of `pgmkit.search`.
        {local_model}
        knowledge: A `Knowledge`, in which the class has the name of y, or "class".
        max_parents: The largest number of parents that a node may have, as one number or a dict by
            node. If some features are numeric, the default is one for every ten distinct rows.
        {classifier.types, classifier.unseen, seed, threads, time_limit}

    Attributes:
        {classes_, network_, target_, notes_}

    Examples:
        >>> import pgmkit as pk
        >>> X, y = [["rain"], ["sun"]] * 20, [0, 1] * 20
        >>> pk.sklearn.NetworkClassifier().fit(X, y).predict([["sun"]]).tolist()
        [1]
    """

    def __init__(
        self,
        method: str | methods.Method = "auto",
        *,
        alpha: Alpha = "auto",
        structure_score: ScoreOption = "auto",
        local_model: str = "auto",
        knowledge: Knowledge | None = None,
        max_parents: MaxParents = None,
        types: Types = None,
        unseen: str = "missing",
        seed: int = 0,
        threads: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.alpha, self.types, self.unseen, self.threads = alpha, types, unseen, threads
        self.method, self.structure_score, self.local_model = method, structure_score, local_model
        self.knowledge, self.max_parents = knowledge, max_parents
        self.seed, self.time_limit = seed, time_limit

    def _learn(self, data: Dataset, target: str, prior: Prior | None) -> BayesianNetwork:
        method, start, clock = self.method, None, Clock(self.time_limit)
        if self.knowledge is None and not isinstance(self.max_parents, Mapping):
            data = _informative_columns(data, target)
        if len(data.states) < len(data.names):
            # Most of a longer search among regressions goes on arcs that no prediction uses.
            data, method = merged(data), "tabu" if method == "auto" else method
        options: dict[str, Any] = {
            "score": self.structure_score,
            "local_model": self.local_model,
            "knowledge": self.knowledge,
            "max_parents": self._parent_limit(data),
            "seed": self.seed,
            "threads": self.threads,
            "progress": False,
        }
        if method == "auto" and len(data) >= _LONG_TABLE and self.local_model != "tree":
            # A sample settles the order of the columns nearly as well as all the rows would.
            share = None if self.time_limit is None else self.time_limit / 4
            with collected():  # what matters is said again of all the rows
                start = search(thinned(data, _PILOT_ROWS), time_limit=share, **options).dag
            method = "hill_climb" if share is None else method
        return learn(
            data, method, prior=prior, start=start, time_limit=clock.seconds_left, **options
        )

    def _parent_limit(self, data: Dataset) -> MaxParents:
        """Regressions on nearly as many parents as rows fit exactly, and a score rewards that."""
        if self.max_parents is not None or len(data.states) == len(data.names):
            return self.max_parents
        required = self.knowledge.required if isinstance(self.knowledge, Knowledge) else ()
        limit = max(
            1, len(data) // _ROWS_PER_PARENT, *Counter(child for _, child in required).values()
        )
        return limit if limit < len(data.names) - 1 else None


def _informative_columns(data: Dataset, target: str) -> Dataset:
    names = [*informative(data, target), target]
    return data if len(names) == len(data.names) else Dataset(data, columns=names)


def _rooted(forest: list[Arc], roots: list[str]) -> list[Arc]:
    """The forest, with each tree pointing away from its first node in `roots`."""
    unvisited = neighbours_in(forest)
    arcs, pending = [], roots[::-1]
    while pending:
        parent = pending.pop()
        children = [name for name in unvisited.pop(parent, ()) if name in unvisited]
        arcs += [(parent, child) for child in children]
        pending += children
    return arcs
