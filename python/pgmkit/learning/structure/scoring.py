"""The score of a given graph or family."""

import math
from collections.abc import Iterable

from pgmkit import scores
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import thread_count
from pgmkit.data import Source, as_dataset
from pgmkit.data.dataset import require_complete
from pgmkit.graph import DAG
from pgmkit.graph.knowledge import Knowledge, checked_knowledge
from pgmkit.graph.names import distinct_names, one_or_more
from pgmkit.learning.structure.objective import Objective, ScoreOption, StructurePriorOption
from pgmkit.learning.structure.observed_score import observed_score
from pgmkit.learning.structure.semiparametric_em import (
    draws_semiparametrically,
    semiparametric_score,
)
from pgmkit.learning.structure.settings import Settings, score_and_model
from pgmkit.scores import checked_score


@documented
def score(
    dag: DAG,
    data: Source,
    score: ScoreOption = "auto",
    *,
    local_model: str = "auto",
    random_intercept: bool | None = None,
    structure_prior: StructurePriorOption = None,
    knowledge: Knowledge | None = None,
    threads: int | None = None,
) -> float:
    """Compute the score of a graph, which is the sum of the local scores of its nodes.

    With missing values, it is the log-likelihood of the observed values at the EM estimate, minus
    the penalty. A marginal likelihood is then found by the Cheeseman-Stutz approximation.

    Args:
        dag: The graph. Each of its nodes must be a column.
        {data, score, local_model, random_intercept, structure_prior}
        knowledge: A `Knowledge`, whose arc priors add to the score.
        {threads}

    Returns:
        The score, on the scale of a log-likelihood. Higher is better.

    Raises:
        {OptionError, DataError, KnowledgeError}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> round(pk.score(dag, data, "bic"), 1)
        -150.1
    """
    if not isinstance(dag, DAG):
        raise OptionError(f"dag must be a DAG, such as a search's .dag; got {dag!r:.60}")
    families = {node: dag.parents(node) for node in dag.nodes}
    model = local_model, random_intercept
    return _total(families, data, score, model, structure_prior, knowledge, threads)


@documented
def local_score(
    data: Source,
    child: str,
    parents: str | Iterable[str] = (),
    score: ScoreOption = "auto",
    *,
    local_model: str = "auto",
    random_intercept: bool | None = None,
    structure_prior: StructurePriorOption = None,
    knowledge: Knowledge | None = None,
) -> float:
    """Compute the local score of one node given its parents.

    Args:
        {data}
        child: A column's name.
        parents: One name or several.
        {score, local_model, random_intercept, structure_prior}
        knowledge: A `Knowledge`, whose arc priors add to the score.

    Returns:
        The amount that this family adds to the score of a graph. Higher is better.

    Raises:
        {OptionError, DataError, KnowledgeError}

    Examples:
        >>> import pgmkit as pk
        >>> table = {"a": list("aabb"), "b": list("xxyy"), "y": list("pqrp")}
        >>> round(pk.local_score(table, "y", ["a", "b"], score="k2"), 6)
        -4.969813
    """
    parents = one_or_more("parents", parents)
    child, *rest = distinct_names("the child and its parents", [child, *parents])
    model = local_model, random_intercept
    return _total({child: tuple(rest)}, data, score, model, structure_prior, knowledge, threads=1)


def _total(
    families: dict[str, tuple[str, ...]],
    data: Source,
    score: ScoreOption,
    model_options: tuple[str, bool | None],
    structure_prior: StructurePriorOption,
    knowledge: Knowledge | None,
    threads: int | None,
) -> float:
    names = sorted(set(families).union(*families.values()))
    has_prior = structure_prior is not None or knowledge is not None
    chosen = scores.for_local_model(checked_score(score), model_options[0])
    if has_prior or scores.traits_of(chosen)._counts_columns:
        data = as_dataset(data, allow_missing=True)  # these depend on what other columns there are
    dataset = as_dataset(data, columns=names, allow_missing=True)
    known = checked_knowledge(knowledge, dataset.types)
    chosen, model = score_and_model(dataset, names, chosen, *model_options)
    if dataset._incomplete & names and not callable(chosen):
        if len(families) < len(names):
            advice = (
                "With missing values no family has a score of its own: pass a whole graph to score."
            )
            require_complete(dataset, names, "A local score", advice)
        dag = DAG(names, [(parent, child) for child in families for parent in families[child]])
        settings = Settings(chosen, model, known, structure_prior=structure_prior)
        context = Context(thread_count(threads))
        if draws_semiparametrically(dataset, settings):
            return semiparametric_score(dag, dataset, settings, context)
        return observed_score(dag, dataset, settings, context)
    objective = Objective(dataset, names, chosen, structure_prior, known, threads, model)
    index = objective.index
    numbered = [
        (index[child], sorted(map(index.__getitem__, families[child]))) for child in families
    ]
    return math.fsum(objective.score_families(numbered))
