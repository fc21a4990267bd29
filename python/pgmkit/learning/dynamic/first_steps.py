"""Further parents for the first steps of many sequences, which lack some of their past.

This is the prior network of Friedman, Murphy & Russell (1998). A baseline score or a trait often
tells little once the last visit is known, and yet much about the first.
"""

import itertools

import numpy as np

from pgmkit.base.warn import collected
from pgmkit.data.lags import lagged
from pgmkit.data.sequences import Sequences
from pgmkit.distributions.requests import Parents
from pgmkit.learning.dynamic.fitting import MANY_SEQUENCES, FirstSteps, stages_of
from pgmkit.learning.dynamic.plan import Plan
from pgmkit.learning.structure.searching import run_search

_SHARE_OF_TIME = 0.2  # that is left, for each step's search


def further_parents(parents: Parents, sequences: Sequences, plan: Plan) -> FirstSteps:
    """Only step 0 gets further parents in its own step, as no forecast sets a value there."""
    if len(sequences.starts) < MANY_SEQUENCES:
        return {}
    return {
        first: _search(first, set(own), parents, sequences, plan)
        for (first, end, _), own in stages_of(parents, is_many=True).items()
        if end == first + 1
    }


def _search(
    step: int, children: set[str], usual: Parents, sequences: Sequences, plan: Plan
) -> Parents:
    """Every series keeps its usual parents, so that no cycle can arise with those."""
    members = [(name, lag) for lag in range(step + 1) for name in plan.series]
    members += [(name, 0) for name in plan.static]
    table = sequences.window(members, np.flatnonzero(sequences.positions == step))
    columns, context = set(itertools.starmap(lagged, members)), plan.context
    kept = {name: columns.intersection(usual[name]) for name in plan.series}
    required = {(parent, name) for name, own in kept.items() for parent in own}
    within = set(itertools.permutations(plan.series, 2)) - required if step else ()
    past = sorted(columns - kept.keys())
    limits = dict.fromkeys(past, 0)
    for name, own in kept.items():
        if name not in children or name in plan.max_parents:
            limits[name] = max(len(own), plan.max_parents[name] if name in children else 0)
    with collected():  # of columns that are not the user's
        found = run_search(
            table,
            plan.method,
            needs_score=False,
            score=plan.score,
            local_model=plan.model.name,
            knowledge=plan.constraints.on(past, plan.series, required=required, forbidden=within),
            max_parents=limits,
            seed=context.seed,
            threads=context.threads,
            time_limit=context.seconds_left and context.seconds_left * _SHARE_OF_TIME,
            progress=lambda _: context.report(),
            memory_limit=context.memory_limit,
        )
    further = {name: set(found.dag.parents(name)) - kept[name] for name in sorted(children)}
    return {name: tuple(sorted(own)) for name, own in further.items() if own}
