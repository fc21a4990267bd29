"""Labels that are spelt in more than one way."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pgmkit.data.table import RawColumn, Unreadable
from pgmkit.data.values import normal_form, outline

# A slip is a tenth as frequent as the spelling meant, or occurs once beside three of those;
# and that spelling is common, as names of people and places differ in case by right.
_SLIP_RATIO, _MIN_BESIDE_ONE, _MIN_COMMON_SHARE = 10, 3, 0.02
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1[ ;/]?)+")  # Aa, AaBb or A/a, where case is the meaning


def with_one_spacing(column: RawColumn, values: list[Any]) -> dict[str, str]:
    """For labels that differ only in spacing or Unicode form, the most frequent of each set."""
    chosen: dict[str, str] = {}
    if groups := _alike([*values, *(column.order or ())], normal_form):
        counts = _counts(column, values)
        for group in groups:
            best = max(group, key=lambda label: (counts.get(label, 0), label == normal_form(label)))
            chosen |= dict.fromkeys(group, best)
    return chosen


def alike_labels(labels: Iterable[Any]) -> list[list[str]]:
    """The sets of labels that differ only in case or a final full stop."""
    return [
        group for group in _alike(labels, outline) if not _GENOTYPE.fullmatch(outline(group[0]))
    ]


def refuse_slips(column: RawColumn, values: list[Any], groups: Sequence[list[str]]) -> None:
    counts = _counts(column, values)
    for group in groups:
        rare, common = (end(group, key=counts.__getitem__) for end in (min, max))
        needed = _MIN_BESIDE_ONE if counts[rare] == 1 else _SLIP_RATIO * counts[rare]
        if counts[common] >= max(needed, _MIN_COMMON_SHARE * len(column)):
            row, _ = column.first_of([value == rare for value in values])
            raise Unreadable(
                f"has {rare!r} in row {row:,}, but {common!r} in {counts[common]:,} rows. If they "
                "mean the same, spell them alike; if not, declare it 'categorical' in types="
            )


def _alike(labels: Iterable[Any], key: Callable[[str], str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for label in dict.fromkeys(labels):
        if isinstance(label, str):
            groups.setdefault(key(label), []).append(label)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def _counts(column: RawColumn, values: list[Any]) -> dict[Any, int]:
    counts = dict.fromkeys(values, 0)
    for value, count in zip(values, np.bincount(column.codes).tolist(), strict=True):
        counts[value] += count
    return counts
