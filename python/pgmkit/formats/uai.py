"""Bayesian networks in the UAI format: each factor is the table of its scope's last variable."""

import re
from collections.abc import Iterator

import numpy as np

from pgmkit.base.warn import warn
from pgmkit.formats.contents import Contents, MarkovContents
from pgmkit.formats.declared import Family, Rows, Variable, assemble
from pgmkit.formats.uai_factors import FIRST_SIZE, Factor, FactorFile, write_factors
from pgmkit.formats.uai_markov import read_markov_uai
from pgmkit.formats.writing import only_tables

# aGrUM does not sign these files, but lays them out like no other writer.
_AGRUM_LAYOUT = re.compile(
    r"BAYES\r?\n\d++\r?\n(?:\d++ )++\r?\n\d++\r?\n(?:(?:\d++ )++  # [^\n]*+\n)++(?:\r?\n){2}\d"
)
_ROUNDING = 0.02  # the most by which a rounded row may miss one


def write_uai(contents: Contents) -> Iterator[str]:
    tables = only_tables(contents, "UAI")
    number = {node.name: index for index, node in enumerate(tables)}
    factors = [
        Factor([number[name] for name in (*node.parents, node.name)], node.probabilities)
        for node in tables
    ]
    return write_factors("BAYES", [len(node.states) for node in tables], factors)


def read_uai(text: str, memory_limit: float | None) -> Contents | MarkovContents:
    file = FactorFile(text)
    if file.kind == "MARKOV":
        return read_markov_uai(file, text, memory_limit)
    # A variable's table is as long as its list of states, so after this check those are short.
    children = {scope[-1] for scope, _ in file.factors if scope}
    for orphan in sorted(set(range(len(file.sizes))) - children):
        raise file.error(FIRST_SIZE + orphan, f"no function's scope ends with variable {orphan}")
    variables = [
        Variable(FIRST_SIZE + index, str(index), range(size))
        for index, size in enumerate(file.sizes)
    ]

    departure = None
    factors = file.factors
    if _has_pgmpy_order(file):
        departure = "pgmpy writes them, with each scope's first variable changing fastest"
        factors = [_reordered(factor, file) for factor in factors]
    families = [
        Family(start, list(map(str, [*scope[-1:], *scope[:-1]])), Rows(cells, position))
        for (scope, cells), start, position in zip(
            factors, file.scope_positions, file.cell_positions, strict=True
        )
    ]
    if _AGRUM_LAYOUT.match(text) and any(len(scope) > 2 for scope, _ in factors):
        departure = "pyAgrum writes them, with each first parent changing fastest"
        families = [family.with_first_parent_fastest() for family in families]
    contents = assemble(variables, families, file.error, "function", memory_limit)
    if departure:
        warn([f"This file departs from the UAI format. Its tables were read as {departure}."])
    return contents


def _has_pgmpy_order(file: FactorFile) -> bool:
    """Whether the rows sum to one only with the axes of every table reversed."""
    return not all(_sums_to_one(factor, file) for factor in file.factors) and all(
        _sums_to_one(_reordered(factor, file), file) for factor in file.factors
    )


def _reordered(factor: Factor, file: FactorFile) -> Factor:
    shape = [file.sizes[variable] for variable in factor.scope]
    return Factor(factor.scope, factor.cells.reshape(shape, order="F"))


def _sums_to_one(factor: Factor, file: FactorFile) -> bool:
    rows = factor.cells.reshape(-1, file.sizes[factor.scope[-1]] if factor.scope else 1)
    with np.errstate(invalid="ignore", over="ignore"):
        return bool(np.abs(rows.sum(axis=1) - 1).max() < _ROUNDING)
