"""Hugin's continuous nodes: normal(mean, variance) for each configuration of discrete parents."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from pgmkit.data.table import Reals
from pgmkit.distributions import Conditional, ConditionalGaussian, Regression
from pgmkit.formats.declared import Fault, States, words_of

_NUMBER = r"(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d++)?+"
_NAME = r"[^\W\d][\w.]*+"
_NORMAL = re.compile(rf"normal\s*+\(([^(),]*+),\s*+({_NUMBER})\s*+\)")
_TERM = re.compile(
    rf"\s*+((?:[+-]\s*+){{0,2}})"
    rf"(?:({_NUMBER})(?:\s*+\*\s*+({_NAME}))?+|({_NAME})(?:\s*+\*\s*+({_NUMBER}))?+)\s*+"
)


def is_normal(node: Conditional) -> bool:
    return bool(node._normal_parts) and not node._has_groups


def spell_normals(node: Conditional) -> Iterator[str]:
    """One for each configuration of the discrete parents, the last changing fastest."""
    pairs = zip(node.parents, node.parent_states, strict=True)
    numeric = [parent for parent, known in pairs if not known]
    for coefficients, sd in itertools.chain.from_iterable(map(_components, node._normal_parts)):
        intercept, *slopes = coefficients.tolist()
        terms = (
            f" {'-' if slope < 0 else '+'} {abs(slope)!r} * {parent}"
            for slope, parent in zip(slopes, numeric, strict=True)
        )
        yield f"normal ( {intercept!r}{''.join(terms)}, {sd * sd!r} )"


def _components(node: Conditional) -> Iterator[tuple[Reals, float]]:
    """The intercept and slopes, and the sd."""
    linear = node._linear_gaussian
    assert linear is not None
    terms = iter(linear.coefficients.tolist())
    intercept, slopes, effects = next(terms), [], []
    for known in node.parent_states:
        if known:
            effects.append([0.0, *itertools.islice(terms, len(known) - 1)])
        else:
            slopes.append(next(terms))
    for shifts in itertools.product(*effects):
        yield np.array([intercept + sum(shifts), *slopes]), linear.sd


def read_normals(
    names: Sequence[str], text: str, position: int, fault: Fault, states: States
) -> Conditional:
    name, parents = names[0], tuple(sorted(names[1:]))
    discrete = [parent for parent in names[1:] if states[parent]]
    numeric = tuple(parent for parent in parents if not states[parent])
    found, shape = _NORMAL.findall(text), [len(states[parent]) for parent in discrete]
    if words_of(_NORMAL.sub("", text)) or len(found) != math.prod(shape):
        needed = f"{math.prod(shape):,} of normal ( MEAN, VARIANCE )"
        raise fault(position, f"{name!r} is continuous, so its data must be {needed}")
    parts = []
    for mean, variance in found:
        if (coefficients := _coefficients(mean, numeric)) is None:
            problem = f"must be linear in its continuous parents, but is {mean.strip()!r:.60}"
            raise fault(position, f"the mean of {name!r} {problem}")
        if not 0 < float(variance) < math.inf:
            raise fault(position, f"the variance of {name!r} must be above zero, and finite")
        sd = math.sqrt(float(variance))
        parts.append(
            Regression(name, (), numeric, ((),) * len(numeric), "normal", coefficients, sd)
        )
    if not discrete:
        return parts[0]
    axes = sorted(range(len(discrete)), key=discrete.__getitem__)
    order = sorted(itertools.product(*map(range, shape)), key=lambda at: [at[a] for a in axes])
    listed = dict(zip(itertools.product(*map(range, shape)), parts, strict=True))
    parent_states = tuple(states[parent] for parent in parents)
    return ConditionalGaussian(name, (), parents, parent_states, tuple(listed[at] for at in order))


def _coefficients(mean: str, parents: Sequence[str]) -> Reals | None:
    """The intercept and the slopes, if the text is a sum of such terms."""
    sums, position = dict.fromkeys(["", *parents], 0.0), 0
    while position < len(mean) or not position:
        term = _TERM.match(mean, position)
        if not term or (position and not term[1]) or (name := term[3] or term[4] or "") not in sums:
            return None
        sums[name] += (-1) ** term[1].count("-") * float(term[2] or term[5] or 1)
        position = term.end()
    return np.array([list(sums.values())]) if all(map(math.isfinite, sums.values())) else None
