"""Conditional marginal log-likelihood (Lee, Ganapathi & Koller 2006), which needs no normaliser."""

from collections.abc import Iterable, Sequence

import numpy as np

from pgmkit.base.memory import require_memory
from pgmkit.base.options import whole_number
from pgmkit.data.table import Reals
from pgmkit.graph.names import Names
from pgmkit.inference.calls import Call, warn_if_rough
from pgmkit.inference.engine import Batch, Engine, Estimate
from pgmkit.inference.variables import Variables


def query_sets(sets: int | Iterable[Names], variables: Variables) -> list[list[int]]:
    if isinstance(sets, Iterable) and not isinstance(sets, str):
        return [variables.targets(names) for names in sets]
    count = len(variables.names)
    runs = np.array_split(np.arange(count), min(count, whole_number("sets", sets, least=1)))
    return [run.tolist() for run in runs]


def conditional_marginal_logs(
    engine: Engine,
    method: str,
    sets: Sequence[list[int]],
    batch: Batch,
    sizes: Sequence[int],
    call: Call,
) -> Reals:
    totals, summaries = np.zeros(batch.count), []
    for hidden in sets:
        require_memory(
            16 * batch.count * sum(sizes[variable] for variable in hidden),
            call.context.max_bytes,
            job=f"the marginals of {batch.count:,} rows",
            advice="Pass the rows in parts",
        )
        columns = list(batch.columns)
        for variable in hidden:
            columns[variable] = None
        found = engine.marginals(hidden, Batch(batch.count, columns), call.context)
        for variable, estimate in zip(hidden, found, strict=True):
            if (codes := batch.columns[variable]) is not None:
                rows = np.flatnonzero(codes < sizes[variable])
                with np.errstate(divide="ignore"):
                    totals[rows] += np.log(estimate.values[rows, codes[rows]])
            errors = estimate.standard_error
            worst = None if errors is None else np.array(errors.max(initial=0))
            summaries.append(Estimate(totals, worst, estimate.converged))
    warn_if_rough(engine, method, summaries)
    return totals
