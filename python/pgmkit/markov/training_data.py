"""Checking, splitting and arranging the rows and the knowledge that a Markov learner is given."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pgmkit.data import Dataset, Source, State
from pgmkit.data.dataset import require_complete
from pgmkit.data.matching import describe_mask
from pgmkit.data.parts import Parts
from pgmkit.data.rows import Encoding, NewRows
from pgmkit.data.sample_size import sample_size
from pgmkit.data.subsets import take_rows
from pgmkit.data.table import gaps_in
from pgmkit.errors import DataError, KnowledgeError, TooLarge
from pgmkit.graph import Arc
from pgmkit.independence.tester import Flags
from pgmkit.knowledge import checked_knowledge
from pgmkit.resampling.units import Units, weighted_part
from pgmkit.wording import listing

MOST_STATES = 20_000
"""Of all columns together. Time grows with its square."""

_FEWEST_ROWS_TO_SPLIT = 20
_ROWS_TO_HOLD_A_TENTH = 5_000
_GAP_ADVICE = (
    "Leave out those rows or columns, make the gap a state of its own, or fill the gaps first "
    "with pgmkit.learn(data).impute(data)."
)


class EdgeRules(NamedTuple):
    """Symmetric matrices over the columns."""

    joinable: Flags
    required: Flags


def edge_rules(knowledge: object, names: Sequence[str]) -> EdgeRules:
    """An edge has no direction, so (a, b) and (b, a) mean the same."""
    known = checked_knowledge(knowledge, names)
    if known.tiers or known.arc_priors:
        raise KnowledgeError(
            "A Markov network's edges have no direction and no prior, so it cannot obey tiers or "
            "arc_priors. Use required, forbidden or allowed."
        )
    number = {name: index for index, name in enumerate(names)}

    def matrix(arcs: Iterable[Arc]) -> Flags:
        marks = np.zeros((len(names), len(names)), bool)
        for first, second in arcs:
            marks[number[first], number[second]] = marks[number[second], number[first]] = True
        return marks

    required, forbidden = matrix(known.required), matrix(known.forbidden)
    for first, second in np.argwhere(required & forbidden)[:1]:
        raise KnowledgeError(
            f"{names[first]!r} - {names[second]!r} is both required and forbidden: a Markov "
            "network's edges have no direction. Keep one of the two."
        )
    joinable = ~forbidden if known.allowed is None else matrix(known.allowed) & ~forbidden
    np.fill_diagonal(joinable, False)
    return EdgeRules(joinable, required)


def require_learnable(dataset: Dataset) -> None:
    """Raise an error unless the columns are categorical, complete and merely observed."""
    sample_size(dataset)
    if others := [name for name in dataset.names if name not in dataset.states]:
        raise DataError(
            "A Markov network's columns must be all categorical or all continuous, and these are "
            f"not categorical: {listing(others)}. Cut them into bins with pgmkit.discretise, "
            "change their types with Dataset(types=...), or learn a Bayesian network."
        )
    require_observed(dataset)
    if (total := sum(map(len, dataset.states.values()))) > MOST_STATES:
        widest = max(dataset.states, key=lambda name: len(dataset.states[name]))
        raise TooLarge(
            f"The columns have {total:,} states in all, and a Markov network can be learned for "
            f"at most {MOST_STATES:,}. Leave out columns or merge rare states; {widest!r} has most."
        )


def require_observed(dataset: Dataset) -> None:
    if dataset.interventions:
        raise DataError(
            "A Markov network has no causal reading, so it cannot use the interventions on "
            f"{listing(dataset.interventions)}. Leave out those rows, or learn a Bayesian network."
        )


def require_no_gaps(dataset: Dataset, job: str = "Learning a Markov network") -> None:
    require_complete(dataset, dataset.names, job, _GAP_ADVICE)


def encoded_like(
    source: Source, states: Mapping[str, tuple[State, ...]], encoding: Encoding
) -> Dataset:
    """The source's columns of these names, read against these states, with its weights."""
    types = dict.fromkeys(states, "categorical")
    codes = NewRows(source).columns(types, states, encoding)
    masks = {name: gaps_in(column) for name, column in codes.items()}
    gaps = {name: describe_mask(mask) for name, mask in masks.items() if mask is not None}
    weights = None
    if isinstance(source, Dataset):
        require_observed(source)
        weights = source.weights
    dataset = Dataset._from_parts(Parts(types, dict(states), codes, {}, weights, gaps=gaps))
    sample_size(dataset)
    return dataset


def held_out(dataset: Dataset, seed: int) -> tuple[Dataset, Dataset | None]:
    """Rows to train on, and to validate on if there are enough. A group stays together."""
    if sample_size(dataset) < _FEWEST_ROWS_TO_SPLIT or len(dataset) < 2:
        return dataset, None
    groups = dataset.groups
    has_groups = groups is not None and np.count_nonzero(np.bincount(groups, dataset.weights)) > 1
    units = Units.of(dataset, "group" if has_groups else "row").merged()
    folds = 10 if sample_size(dataset) >= _ROWS_TO_HOLD_A_TENTH else 5
    share = units.deal(min(folds, units.total), np.random.default_rng(seed))[0]
    training, validation = (weighted_part(units.dataset, part) for part in units.split(share))
    return training, validation


def arranged(dataset: Dataset) -> Dataset:
    """Equal rows as one, and then by their number of unusual states.

    Neighbouring rows then meet about as many features, which the processor can predict.
    """
    if (len(dataset) if dataset.weights is None else np.count_nonzero(dataset.weights)) > 1:
        dataset = Units.of(dataset, "row").merged().dataset
    unusual = np.zeros(len(dataset), np.uint16)
    for codes in map(dataset.codes, dataset.names):
        unusual += codes != int(np.bincount(codes).argmax())
    order = np.argsort(unusual, kind="stable")
    weights = None if dataset.weights is None else dataset.weights[order]
    return take_rows(dataset, order, weights, None)
