"""Reading decision trees in pgmkit's own format."""

import dataclasses

import numpy as np

from pgmkit.base.errors import OptionError
from pgmkit.base.strict_json import Record
from pgmkit.distributions.prior_json import read_cells, read_fit
from pgmkit.distributions.requests import Saved
from pgmkit.distributions.tree import Tests, Tree, fitted_tree


def read_tree(saved: Saved) -> Tree:
    record, states, (name, _, parents, parent_states) = saved.record, saved.family, saved.head
    if not all(parent_states):
        raise record.error("parents", "of a tree must be categorical")
    tests = _read_tests(record, list(map(len, parent_states)))
    shape = int(np.count_nonzero(tests[:, 0] < 0)), len(states[name])
    probabilities = read_cells(record, "probabilities", shape)
    tree = Tree(*saved.head, tests, probabilities)
    try:
        tree._compile()
    except ValueError as error:
        raise record.error("tests", f"is damaged: {error}") from None
    counts, prior = read_fit(record, name, shape, saved.networks)
    record.finish()
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.abs(probabilities.sum(axis=1) - 1).max() <= 1e-12:
            raise record.error("probabilities", "has a row that does not sum to 1")
        if counts is None:
            return tree
        try:
            fitted = fitted_tree(name, parents, states, tests, counts, prior)
        except OptionError:
            raise record.error("prior", "is not one that a tree can have") from None
        if not np.abs(fitted.probabilities - probabilities).max() <= 1e-12:
            raise record.error("probabilities", 'does not follow from "counts" and "prior"')
    return dataclasses.replace(fitted, probabilities=probabilities)


def _read_tests(record: Record, sizes: list[int]) -> Tests:
    listed = record.take_list("tests", list, type(None))
    for test in listed:
        if test is not None and not (
            list(map(type, test)) == [int, int]
            and 0 <= test[0] < len(sizes)
            and 0 <= test[1] < sizes[test[0]]
        ):
            fault = f"must hold the positions of a parent and of its state, not {test!r:.60}"
            raise record.error("tests", fault)
    if None not in listed:
        raise record.error("tests", "must hold a null for each leaf")
    return np.array([test or [-1, -1] for test in listed], np.int32)
