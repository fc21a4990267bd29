"""The search over equivalence classes."""

from dataclasses import dataclass

from pgmkit import scores
from pgmkit._core import search as core
from pgmkit.base.errors import OptionError
from pgmkit.methods.method import ScoreMethod, Task

_NEEDS = "GES needs a score that is the same for equivalent DAGs"


@dataclass(frozen=True, kw_only=True)
class GES(ScoreMethod):
    """Greedy equivalence search (Chickering 2002), with a turning phase.

    It needs a score that is the same for equivalent DAGs, or the search raises `OptionError`.

    Args:
        escape: Whether to try to escape the local optimum afterwards, by removing each edge in turn
            and searching again without it (Nazaret & Blei 2024).

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.GES(escape=False), score="bdeu").cpdag.edges
        (('a', 'b'),)
    """

    escape: bool = True

    def _check(self, task: Task) -> None:
        if task.is_pruned:
            raise OptionError(
                "GES must score every DAG of a class, which a pruned or imported cache cannot. "
                "Pass the data, or a ScoreCache made with prune=False."
            )
        if isinstance(task.score, scores.Score) and (reason := _inequivalence(task)):
            raise OptionError(f"{_NEEDS}, but {reason}, or another method.")

    def _native(self, task: Task) -> "core.Options":
        names = list(task.index)

        def refuse(tail: int, head: int) -> None:
            raise OptionError(
                f"{_NEEDS}, but this one changes when {names[tail]!r} -> {names[head]!r} is turned "
                "round within its class. Use another method."
            )

        experiments = [task.experiments.get(name, -1) + 1 for name in names]
        is_known = isinstance(task.score, scores.Score)
        return core.GesOptions(self.escape, experiments, None if is_known else refuse)


def _inequivalence(task: Task) -> str | None:
    types, model, score = set(task.types.values()), task.model, scores.traits_of(task.score)
    if isinstance(score, scores.Auto):
        return None
    if model.name == "tree" and "categorical" in types:
        return "no score is for decision trees. Use local_model='auto'"
    if not score._is_equivalent:
        return f"{type(score).__name__} is not. Use score='bdeu' or 'bic'"
    if model.random_intercept:
        return "no score is with random intercepts. Leave them out"
    numbers = types.intersection(score._column_types) - {"categorical"}
    if numbers and not score._is_equivalent_on_gaussians:
        return f"{type(score).__name__} is not for regressions. Use score='bic' or 'bge'"
    if types == {"categorical"} and model.name == "additive":
        return "no score is for logistic regressions. Use local_model='auto'"
    if "count" in types:
        return "no score is for Poisson regressions. Declare the counts continuous"
    if len(types) > 1 and model.name != "conditional_gaussian":
        return (
            "no score is for regressions of several kinds. Use local_model='conditional_gaussian'"
        )
    return None
