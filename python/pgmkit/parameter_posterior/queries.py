"""The answer to one query under each draw of the tables, on a structure that is compiled once."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pgmkit._core import exact as native
from pgmkit.base.context import Context
from pgmkit.base.errors import OptionError, TooLarge
from pgmkit.base.memory import require_memory
from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional
from pgmkit.inference.engine import Evidence, Impossible
from pgmkit.parameter_posterior.draws import TableDraws

_CELLS_AT_ONCE, _TERMS_AT_ONCE = 1_000_000, 100_000_000


def answer_each(
    nodes: Sequence[Conditional],
    source: TableDraws,
    targets: Sequence[int],
    evidence: Evidence,
    roots: Mapping[int, Conditional],
    context: Context,
) -> Reals:
    """The axes are the draw, then the targets. `nodes` are in topological order.

    `roots` replace the nodes that are set at random, and are the same in every draw.
    """
    nodes = [roots.get(variable, node) for variable, node in enumerate(nodes)]
    shape = [source.count, *(len(nodes[target].states) for target in targets)]
    job = f"{source.count:,} draws of the answer"
    advice = "Ask for fewer targets or draws"
    require_memory(32 * math.prod(shape), context.max_bytes, job=job, advice=advice)
    known = evidence.observed | evidence.do
    free = [target for target in targets if target not in known]
    index = {node.name: variable for variable, node in enumerate(nodes)}
    families = [[*map(index.__getitem__, node.parents), index[node.name]] for node in nodes]
    needed = _requisite(families, free, evidence)
    for variable in sorted({*needed, *targets} - roots.keys()):
        require_fitted(nodes[variable])
        if not nodes[variable]._is_discrete:
            raise OptionError(
                f"The answer depends on {nodes[variable].name!r}, which is a regression, and the "
                "posterior covers only tables. The network's coefficients() has its intervals, "
                "and pgmkit.bootstrap_effect gives one for an effect."
            )
    answers = np.zeros(shape)
    cells = answers[(slice(None), *(known.get(target, slice(None)) for target in targets))]
    if not free:
        cells[...] = 1
        return answers

    scopes = [[member for member in families[v] if member not in known] for v in needed]
    query = _compiled(nodes, scopes, free, evidence.likelihoods, context)
    drawn_cells = sum(math.prod(len(nodes[m].states) for m in families[v]) for v in needed)
    room = min(_CELLS_AT_ONCE, context.max_bytes // 64)
    size = max(1, int(min(room // drawn_cells, _TERMS_AT_ONCE // query.terms)))
    cuts = [(slice(None), *(known.get(m, slice(None)) for m in families[v])) for v in needed]
    streams = [
        _repeated(roots[v], source.count, size)
        if v in roots
        else source.blocks(nodes[v].name, size)
        for v in needed
    ]
    for first in range(0, source.count, size):
        pairs = zip(streams, cuts, strict=True)
        tables = [np.ascontiguousarray(next(stream)[cut]) for stream, cut in pairs]
        log_weights, joints = query.answer(tables, len(tables[0]), context)
        if np.isinf(log_weights).any():
            raise Impossible
        cells[first : first + size] = joints.reshape(-1, *cells.shape[1:])
        context.check((first + len(joints)) / source.count)
    return answers


def _repeated(root: Conditional, count: int, size: int) -> Iterator[Reals]:
    for first in range(0, count, size):
        yield np.tile(root._cpt(), (min(size, count - first), 1))


def require_fitted(node: Conditional) -> None:
    if node._is_discrete and not node.is_fitted:
        raise OptionError(
            f"The {node._form} of {node.name!r} was stated, not fitted, so nothing says how sure "
            "it is. Ask the network itself for the answer without an interval."
        )


def _requisite(
    families: Sequence[Sequence[int]], targets: Sequence[int], evidence: Evidence
) -> list[int]:
    """The ancestors' tables that unobserved variables link to the targets. No other matters."""
    matters = {*targets, *evidence.observed, *evidence.likelihoods}
    holders = defaultdict(list)
    for variable in reversed(range(len(families))):
        if variable in matters and variable not in evidence.do:
            matters.update(families[variable])
            for member in families[variable]:
                holders[member].append(variable)
    for variable in (*evidence.observed, *evidence.do):
        holders.pop(variable, None)
    needed, pending = set(), list(targets)
    while pending:
        for holder in holders.pop(pending.pop(), ()):
            needed.add(holder)
            pending += families[holder]
    return sorted(needed)


def _compiled(
    nodes: Sequence[Conditional],
    scopes: list[list[int]],
    targets: list[int],
    likelihoods: Mapping[int, Reals],
    context: Context,
) -> native.DrawnQuery:
    """The drawn tables come first, then any soft evidence, then ones over the targets."""
    variables = sorted(set().union(*scopes))
    number = {variable: position for position, variable in enumerate(variables)}
    soft = {variable: weights for variable, weights in likelihoods.items() if variable in number}
    ones = [
        np.ones([len(nodes[member].states) for member in scope]) for scope in [*scopes, targets]
    ]
    graph = native.FactorGraph(
        [len(nodes[variable].states) for variable in variables],
        [[number[m] for m in scope] for scope in [*scopes, *([v] for v in soft), targets]],
        [*ones[:-1], *soft.values(), ones[-1]],
        False,
    )
    try:
        return native.DrawnQuery(graph, context)
    except native.TooDense:
        raise TooLarge(
            "Credible intervals need exact inference, and the network is too densely connected "
            "for this query. Ask about fewer nodes, or raise memory_limit."
        ) from None
