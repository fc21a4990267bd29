"""Cross-validation for sequences, which never trains on the future."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, nothing_found_yet
from pgmkit.base.options import whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.data import Source
from pgmkit.data.lags import lagged
from pgmkit.data.sequences import Sequences
from pgmkit.data.subsets import missing_masks, take_rows
from pgmkit.data.time_grid import Mask, Whole
from pgmkit.em.latent import Latent
from pgmkit.graph import DAG
from pgmkit.graph.names import Names, known_name
from pgmkit.inference.calls import Call, Options
from pgmkit.learning.dynamic.learning import Learner
from pgmkit.learning.dynamic.plan import DynamicOptions, Plan, read
from pgmkit.parallel import ExecutorOption, Poll, threads_with
from pgmkit.resampling.recipe import repeat
from pgmkit.resampling.unfinished import require_finished, strict
from pgmkit.resampling.validation import MAX_FOLDS, CrossValidation, Fold


@documented
def cross_validate_dynamic(
    data: Source,
    lags: int | str = 2,
    time: str | None = None,
    sequence: str | None = None,
    static: Names = (),
    *,
    folds: int = 5,
    target: str | None = None,
    latent: Latent = None,
    seed: int = 0,
    executor: ExecutorOption = None,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
    **options: Unpack[DynamicOptions],
) -> CrossValidation:
    """Cross-validate `learn_dynamic`, always learning from the past and testing on the future.

    The later half of the steps is cut into folds. Each fold's network is learned from all the
    steps before it, and predicts each of its rows from the rows before that.

    Args:
        {data, lags, time, sequence, static}
        folds: The number of periods into which the later half is divided.
        target: A series to predict one step ahead, for the `loss`.
        {dynamic.latent, seed, executor, threads, resampling.time_limit, progress, memory_limit}
        {search.method, resampling.score, local_model, dynamic.knowledge, max_parents, prior}

    Returns:
        A `CrossValidation`, with the mean log-likelihood of a held-out row given its past.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> pk.cross_validate_dynamic({"door": ["open", "shut"] * 40}, lags=1, target="door").loss
        0.0
    """
    count = whole_number("folds", folds, least=1, most=MAX_FOLDS)
    context = Context.checked(
        seed=seed,
        threads=threads_with(executor, threads),
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )
    with context:
        with nothing_found_yet():
            sequences, plan = read(
                data, lags, time, sequence, static, latent, options, strict(context)
            )
        if target is not None:
            known_name(target, set(plan.series) - plan.latent.keys())
        steps = sequences.steps[sequences.rows]
        least = np.sort(steps[sequences.positions[sequences.rows] >= plan.lags])[1:2].max(
            initial=steps.min()
        )
        later = np.unique(steps[(steps >= np.median(steps)) & (steps > least)])
        if len(later) < count:
            raise DataError(
                f"folds is {count}, but there are only {len(later)} later steps to test on."
            )
        plan = replace(plan, context=context.for_workers())
        shared = sequences, plan, np.array_split(later, count), target
        done: dict[int, Fold] = {}

        def summary(stopped: str) -> CrossValidation:
            loss = "error rate" if target in sequences.data.states else "mean squared error"
            in_order = tuple(done[number] for number in sorted(done))
            return CrossValidation(in_order, target, "period", stopped, loss)

        result: CrossValidation = repeat(
            _fold,
            shared,
            count,
            done,
            noun="fold",
            summarise=summary,
            executor=executor,
            context=context,
        )
        return result


def _fold(
    shared: tuple[Sequences, Plan, Sequence[Whole], str | None], number: int, poll: Poll
) -> Fold:
    sequences, plan, periods, target = shared
    plan, period = replace(plan, context=plan.context.part(None, poll)), periods[number]
    network = Learner(_only(sequences, sequences.steps < period[0]), plan).run()
    require_finished(network.stopped)
    steps, context = sequences.steps[sequences.rows], plan.context
    held = np.flatnonzero((steps >= period[0]) & (steps <= period[-1]))
    is_kept = sequences.steps <= period[-1]
    known = replace(_only(sequences, is_kept), rows=(is_kept.cumsum() - 1)[sequences.rows[held]])
    call, loss, seen = Call(Options(seed=context.seed)), None, 0
    call.context = context
    logs = network._log_likelihood(known, "auto", call)
    if target is not None:
        found = network._marginals(known, "predict", [target], "auto", call)[target]
        truth = known.data._column(target)[known.rows]
        losses = (
            found.argmax(axis=1) != truth
            if target in known.data.states
            else (found[:, 0] - truth) ** 2
        )
        counts = ~missing_masks(known.data, [target]).in_any([target])
        counts &= ~known.data.interventions.get(target, np.zeros(len(counts), np.bool_))
        if seen := int(counts[known.rows].sum()):
            loss = float(losses[counts[known.rows]].mean())
    arcs = [(lagged(parent, lag), child) for parent, lag, child in sorted(network.links)]
    dag = DAG(dict.fromkeys([*network.types, *(parent for parent, _ in arcs)]), arcs)
    return Fold(float(logs.mean()), loss, float(len(held)), dag, held.tobytes(), float(seen))


def _only(sequences: Sequences, is_kept: Mask) -> Sequences:
    """The first steps of some of the sequences."""
    rows = np.flatnonzero(is_kept)
    data = take_rows(sequences.data, rows, None, None)
    return Sequences(data, sequences.positions[rows], sequences.steps[rows], np.arange(len(rows)))
