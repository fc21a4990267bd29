"""Growing trees on complete rows, and adding rows to their leaves."""

from collections.abc import Iterable, Sequence

import numpy as np

from pgmkit import scores
from pgmkit._core.score import ScorerSource
from pgmkit._core.tree import TreeSource
from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.memory import require_memory
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.samples import samples_by_name, weights_of
from pgmkit.distributions.requests import Fitting, Parents, Updating
from pgmkit.distributions.tree import Tree, fitted_tree, renumbered


def growth_score(score: object) -> scores.Score:
    """The score by which trees grow. A function sees no leaves, so BIC stands in for it."""
    if not isinstance(score, scores.Score):
        return scores.BIC()
    if isinstance(score, scores.Auto):
        return scores.BIC(score.penalty)
    if not score._scores_trees:
        has_network = score._prior_network is not None
        raise OptionError(
            f"{type(score).__name__}{' with a prior network' * has_network} does not score trees. "
            "With local_model='tree', use score='bic', 'aic', 'mdl', 'bdeu' or 'k2'."
        )
    return score


def tree_source(
    data: Dataset,
    names: Sequence[str],
    score: scores.Score,
    *,
    children: Iterable[str],
    gives_likelihood: bool = False,
    guide: ScorerSource | None = None,
) -> TreeSource:
    """Numbers its nodes as `names` does, but breaks ties by name, so that a fit agrees with it."""
    columns, states = sorted(names), data.states
    column_of = {name: column for column, name in enumerate(columns)}
    samples = samples_by_name(data, sorted(children))
    numbers = {sample: number for number, sample in enumerate(dict.fromkeys(samples.values()))}
    return TreeSource(
        [data.codes(name) for name in columns],
        [len(states[name]) for name in columns],
        len(data),
        [
            (weights_of(data, sample), score._for_tables(sample.size) if sample.size else None)
            for sample in numbers
        ],
        [numbers[samples[name]] if name in samples else 0 for name in names],
        [column_of[name] for name in names],
        gives_likelihood,
        guide,
        chosen_kernels(),
    )


def fit_trees(parents: Parents, fitting: Fitting) -> list[Tree]:
    data, threads, limit = fitting.data, fitting.context.threads, fitting.context.memory_limit
    names, states = sorted(set(parents).union(*parents.values())), data.states
    index = {name: number for number, name in enumerate(names)}
    source = tree_source(data, names, growth_score(fitting.model.growth), children=parents)
    job = f"Growing trees on {len(names):,} columns"
    require_memory(source.bytes(threads), limit, job=job, advice="Use fewer rows or states")
    families = [(index[node], [index[name] for name in given]) for node, given in parents.items()]
    grown = zip(parents.items(), source.grow(families, fitting.context), strict=True)
    return [
        fitted_tree(node, given, states, renumbered(tests, names, given), counts, fitting.prior)
        for (node, given), (tests, counts) in grown
    ]


def update_trees(trees: Sequence[Tree], updating: Updating) -> list[Tree]:
    return [_updated(tree, updating.data) for tree in trees]


def _updated(tree: Tree, data: Dataset) -> Tree:
    """With the same tests, as the counts at its leaves cannot show what others would gain."""
    if tree.counts is None:
        raise OptionError(
            f"The tree of {tree.name!r} has no counts, so nothing says what it is worth against "
            "new rows. Fit all the rows at once."
        )
    family, states = (*tree.parents, tree.name), data.states
    for name, known in zip(family, (*tree.parent_states, tree.states), strict=True):
        if states[name] != known:
            raise DataError(
                f"The tree of {tree.name!r} has no place for new states of {name!r}: "
                f"{listing(s for s in states[name] if s not in known)}. Fit all the rows at once, "
                "or declare the states beforehand with Dataset(states=...)."
            )
    cells = tree._compile().locate_cells([data.codes(name) for name in family], len(data))
    weights = weights_of(data, samples_by_name(data, [tree.name])[tree.name])
    added = np.bincount(cells, weights, tree.counts.size).reshape(tree.counts.shape)
    return fitted_tree(tree.name, tree.parents, states, tree.tests, tree.counts + added, tree.prior)
