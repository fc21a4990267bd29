"""The checked options of a call that learns dynamic networks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from pgmkit import methods, priors, scores
from pgmkit.base.context import Context
from pgmkit.base.errors import DataError, OptionError
from pgmkit.base.options import whole_number
from pgmkit.base.wording import counted, suggestion
from pgmkit.data import Source
from pgmkit.data.lags import MAX_LAG, require_free_names
from pgmkit.data.sequences import Sequences, checked_column, read_sequences
from pgmkit.data.time_grid import TimeGrid
from pgmkit.distributions.requests import Fitting
from pgmkit.em.latent import States, latent_states
from pgmkit.graph.knowledge import Knowledge
from pgmkit.graph.names import Names, distinct_names, one_or_more
from pgmkit.learning.dynamic.constraints import Constraints
from pgmkit.learning.structure.settings import MaxParents, checked_max_parents
from pgmkit.learning.structure.solving import checked_method
from pgmkit.models.bayesian.fitting import DEFAULT_PRIOR, checked_prior
from pgmkit.options.local_models import LocalModel, checked_local_model

# lags="auto" tries a year of months, unless that makes the table too wide or leaves too few rows.
_MAX_AUTO_LAGS, _MAX_AUTO_COLUMNS, _STEPS_PER_AUTO_LAG = 12, 2000, 10


class DynamicOptions(TypedDict, total=False):
    """What a resampling call passes to each of its learners."""

    method: str | methods.Method
    score: str | scores.Score | None
    local_model: str | None
    knowledge: Knowledge | None
    max_parents: MaxParents
    prior: priors.Prior | None


@dataclass(frozen=True)
class Plan:
    lags: int  # the most that are tried
    chooses_lags: bool
    series: tuple[str, ...]  # with the latent ones
    static: tuple[str, ...]
    latent: States
    method: methods.Method
    score: scores.Score
    model: LocalModel
    prior: priors.Prior | None
    constraints: Constraints
    max_parents: Mapping[str, int]
    grid: TimeGrid | None
    sequence: str | None
    context: Context

    @property
    def is_default(self) -> bool:
        """Whether the score and the forms of the nodes are left to the data."""
        return isinstance(self.score, scores.Auto) and self.model.name == "auto"

    def fitting(self, data: Any, kinds: Mapping[str, str] | None = None) -> Fitting:
        context = self.context
        return Fitting(data, self.prior, context.untimed(), self.model, context.clock, kinds or {})


def read(
    data: Source,
    lags: object,
    time: object,
    sequence: object,
    static: Names,
    latent: object,
    options: Mapping[str, Any],
    context: Context,
) -> tuple[Sequences, Plan]:
    if unknown := options.keys() - DynamicOptions.__optional_keys__:
        hint = suggestion(min(unknown), DynamicOptions.__optional_keys__)
        raise OptionError(f"There is no option {min(unknown)!r}{hint}")
    chooses = isinstance(lags, str) and lags == "auto"
    if isinstance(lags, str) and not chooses:
        raise OptionError(f"lags must be a whole number or 'auto'; got {lags!r:.60}")
    most = 1 if chooses else whole_number("lags", lags, least=1, most=MAX_LAG)
    time, sequence = checked_column("time", time), checked_column("sequence", sequence)
    fixed = distinct_names("static", one_or_more("static", static))
    hidden = _checked_latent(latent)
    method = checked_method(options.get("method", "auto"), None)
    if isinstance(method, methods.Auto):  # exact search would go through the lagged columns too
        method = methods.Order(restarts=0)
    model = checked_local_model(options.get("local_model") or "auto")
    score = scores.for_local_model(scores.checked_score(options.get("score") or "auto"), model.name)
    prior = checked_prior(options.get("prior", DEFAULT_PRIOR), model.name)
    if not isinstance(score, scores.Score) or getattr(prior, "network", None) is not None:
        raise OptionError("A dynamic network takes neither a score function nor a prior network")
    model = replace(model.grown_by(score), replaces_tables=prior is DEFAULT_PRIOR)

    sequences, grid, fixed = read_sequences(data, time, sequence, fixed, context.memory_limit)
    if taken := hidden.keys() & {*sequences.data.names, time, sequence}:
        raise OptionError(f"The latent {min(taken)!r} has the name of a column")
    names = (*sequences.data.names, *hidden)
    series = tuple(name for name in names if name not in fixed)
    if chooses:
        length = len(sequences.data) / len(sequences.starts)
        by_rows = min(length // 2, len(sequences.data) // _STEPS_PER_AUTO_LAG)
        most = max(int(min(_MAX_AUTO_LAGS, _MAX_AUTO_COLUMNS // len(series), by_rows)), 1)
    if (usable := int((sequences.positions >= most).sum())) < 2:
        raise DataError(
            f"With lags={most}, only {counted(usable, 'step')} can have a full past. Pass longer "
            "sequences, or lower lags."
        )
    limits = checked_max_parents(options.get("max_parents"), names)
    plan = Plan(
        most,
        chooses,
        series,
        fixed,
        hidden,
        method,
        score,
        model,
        prior,
        Constraints(options.get("knowledge"), names, fixed, most),
        dict.fromkeys(names, limits) if isinstance(limits, int) else limits or {},
        grid,
        sequence or getattr(getattr(data, "_groups", None), "column", None),
        context,
    )
    return sequences, plan


def _checked_latent(latent: object) -> States:
    if not (latent is None or isinstance(latent, Mapping)):
        raise OptionError(f"latent must be a dict such as {{'state': 2}}; got {latent!r:.60}")
    hidden = (
        {n: latent_states(n, latent[n]) for n in distinct_names("latent", list(latent))}
        if latent
        else {}
    )
    require_free_names(hidden)
    if not all(hidden.values()):
        raise OptionError("A latent series must have states. Give their number")
    return hidden
