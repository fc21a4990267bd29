"""Markov networks in the UAI format, as a product of tables."""

import re
from collections.abc import Iterator

import numpy as np

from pgmkit._core.exact import TooDense
from pgmkit.base.context import Context
from pgmkit.base.errors import FormatError, TooLarge
from pgmkit.base.memory import describe_bytes, require_memory
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.distributions.conditional import MAX_PARENTS
from pgmkit.formats.contents import MarkovContents
from pgmkit.formats.uai_factors import Factor, FactorFile, write_factors
from pgmkit.inference.features import FeatureArrays

_MAX_CELLS = 2**24
_LARGEST_LOG = 700  # whose exponential is an ordinary double

_AGRUM = re.compile(r"MARKOV\s++\d++ # nbr Nodes\s")
_AGRUM_AXES = re.compile(r"^\d++ # \{((?:\d{1,9}(?:, )?+)*+)\}", re.MULTILINE)


def write_markov_uai(contents: MarkovContents) -> Iterator[str]:
    names, sizes = list(contents.states), list(map(len, contents.states.values()))
    features = contents.features.take(contents.features.weights != 0)
    try:
        tables = features.compile(sizes).log_tables(8 * _MAX_CELLS, Context(1, 8 * _MAX_CELLS))
    except TooDense as refusal:
        raise TooLarge(
            "UAI holds a full table for each feature's nodes, and these features are so long that "
            f"those need {describe_bytes(int(float(str(refusal))))}, over the limit of "
            f"{_MAX_CELLS:,} cells. Save the network as .json."
        ) from None
    factors = []
    for scope, logs in tables:
        if (
            np.abs(logs[np.isfinite(logs)]).max(initial=0) > _LARGEST_LOG
            or len(scope) > MAX_PARENTS
        ):
            raise FormatError(
                f"The table over {listing(names[variable] for variable in scope)} has numbers too "
                "large or small, or too many axes, for UAI. Save the network as .json"
            )
        factors.append(Factor(scope, np.exp(logs).reshape(-1, sizes[scope[-1]])))
    # Other tools lose a variable that no function has.
    alone = set(range(len(sizes))).difference(*(scope for scope, _ in tables))
    factors += [Factor([variable], np.ones(sizes[variable])) for variable in sorted(alone)]
    return write_factors("MARKOV", sizes, factors)


def read_markov_uai(file: FactorFile, text: str, memory_limit: float | None) -> MarkovContents:
    literals = sum(len(scope) * cells.size for scope, cells in file.factors)
    require_memory(
        200 * sum(file.sizes) + 48 * literals,
        memory_limit,
        job="a network with these tables",
        advice="Check that this is the right file",
    )
    parts, factors = [], _as_agrum_meant(file, text) if _AGRUM.match(text) else file.factors
    for (scope, cells), position in zip(factors, file.cell_positions, strict=True):
        if not (np.isfinite(cells).all() and cells.min() >= 0 and cells.any()):
            raise file.error(
                position,
                f"the table over {scope} must hold finite numbers, none negative and not all zero",
            )
        # A constant becomes a table of the first variable.
        shape = [file.sizes[variable] for variable in scope or [0]]
        parts.append(FeatureArrays.of_table(scope or [0], np.resize(cells, shape)))
    states = {str(index): tuple(range(size)) for index, size in enumerate(file.sizes)}
    return MarkovContents(dict(states), FeatureArrays.joined(parts))


def _as_agrum_meant(file: FactorFile, text: str) -> list[Factor]:
    """aGrUM lists a scope in any order, and a table's true axes in a comment, the fastest first."""
    axes = [list(map(int, re.findall(r"\d+", told)))[::-1] for told in _AGRUM_AXES.findall(text)]
    if list(map(sorted, axes)) != [sorted(scope) for scope, _ in file.factors]:
        raise file.error(
            0, "pyAgrum wrote this file, but the comments that give its tables' order were changed"
        )
    if any(len(scope) > 1 for scope in axes):
        warn(
            ["This file departs from the UAI format. Its tables were read as pyAgrum writes them."]
        )
    return [Factor(scope, cells) for scope, (_, cells) in zip(axes, file.factors, strict=True)]
