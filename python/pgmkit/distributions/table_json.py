"""Reading tables in pgmkit's own format."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from pgmkit import priors
from pgmkit.base.strict_json import Record
from pgmkit.data import State
from pgmkit.distributions.conditional import MAX_PARENTS
from pgmkit.distributions.given import given_table, shape_of
from pgmkit.distributions.multinomial import estimate
from pgmkit.distributions.prior_json import read_cells, read_fit
from pgmkit.distributions.requests import Saved
from pgmkit.distributions.table import Table


def read_table(saved: Saved) -> Table:
    record, (name, _, parents, parent_states) = saved.record, saved.head
    if not all(parent_states):
        raise record.error("parents", "of a table must be categorical")
    table = read_probabilities(record, name, parents, saved.family)
    counts, prior = read_fit(record, name, table.probabilities.shape, saved.networks)
    concentrations = None
    if prior is not None and prior._is_estimated:
        concentrations = read_cells(record, "concentrations", (*table.probabilities.shape[:-1], 1))
    record.finish()
    if counts is None:
        return table
    if isinstance(prior, priors.Shrinkage):
        raise record.error("prior", "is one for trees")
    table = dataclasses.replace(table, counts=counts, prior=prior, _concentrations=concentrations)
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.abs(estimate(counts, table.pseudo_counts) - table.probabilities).max() <= 1e-12:
            raise record.error("probabilities", 'does not follow from "counts" and "prior"')
    return table


def read_probabilities(
    record: Record, name: str, parents: tuple[str, ...], states: Mapping[str, tuple[State, ...]]
) -> Table:
    if len(parents) > MAX_PARENTS:
        raise record.error("parents", f"must hold at most {MAX_PARENTS} names")
    probabilities = read_cells(record, "probabilities", shape_of(name, parents, states))
    table = given_table(name, parents, states, probabilities)
    # We write every digit, so a row that needed scaling was altered, not rounded.
    if not np.array_equal(table.probabilities, probabilities):
        raise record.error("probabilities", "has a row that does not sum to 1")
    return table
