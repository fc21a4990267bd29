"""From sequences to a fitted dynamic network in one call."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgmkit import methods, priors, scores
from pgmkit.base.blas import one_blas_thread
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError, InferenceWarning, Interrupted, nothing_found_yet
from pgmkit.base.progress import ProgressOption
from pgmkit.base.warn import collected, warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, Source
from pgmkit.data.encoding import Encoding
from pgmkit.data.lags import Link, TimeTerms, harmonic_names
from pgmkit.data.sequences import Sequences
from pgmkit.data.subsets import missing_masks
from pgmkit.distributions import Conditional
from pgmkit.distributions.requests import Parents
from pgmkit.distributions.table_checks import is_linear_gaussian
from pgmkit.em.latent import Latent, with_latent
from pgmkit.formats.json_dynamic import DynamicContents
from pgmkit.graph import DAG, Arc
from pgmkit.graph.knowledge import Knowledge
from pgmkit.graph.names import Names
from pgmkit.inference.dynamic.template import Template
from pgmkit.learning.bayesian import search_and_fit
from pgmkit.learning.dynamic.baseline import Baseline, Signal, find_baseline, signals_of
from pgmkit.learning.dynamic.completion import redrawn, widened, with_nearest
from pgmkit.learning.dynamic.first_steps import further_parents
from pgmkit.learning.dynamic.fitting import FirstSteps, fit_series, parents_of, with_time_terms
from pgmkit.learning.dynamic.latent import BaumWelch
from pgmkit.learning.dynamic.links import Findings, LinkSearch
from pgmkit.learning.dynamic.plan import Plan, read
from pgmkit.learning.structure.settings import MaxParents
from pgmkit.models.bayesian.fitting import DEFAULT_PRIOR
from pgmkit.models.dynamic.network import DynamicNetwork

# These were set by trial. The first two multiply BIC's penalty: in the search that chooses the
# order, and in those that admit the links that missing values have weakened.
_STRICT, _LENIENT = 2.0, 0.2
_SWEEPS, _MAX_ITERATIONS, _MAX_ROUNDS = 3, 8, 3  # of stochastic EM, each within the next
_SETTLED = 0.03  # the share of its error that EM may have left
_SHARE_OF_LAST_SEARCH, _SHARE_OF_OTHER_SEARCHES = 0.7, 0.15  # of the time that is left

_CUT_SHORT = "time_limit ended the learning early, so the network may lack links. Allow more time."


@documented
def learn_dynamic(
    data: Source,
    lags: int | str = 2,
    time: str | None = None,
    sequence: str | None = None,
    static: Names = (),
    *,
    latent: Latent = None,
    method: str | methods.Method = "auto",
    score: str | scores.Score | None = None,
    local_model: str | None = None,
    knowledge: Knowledge | None = None,
    max_parents: MaxParents = None,
    prior: priors.Prior | None = DEFAULT_PRIOR,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
) -> DynamicNetwork:
    """Learn a dynamic Bayesian network from one sequence or many, with a row for each step.

    A series may depend on any series in the last `lags` steps, on other series in the same step,
    and on the static columns. Trends, seasons and unit roots are allowed for, so that they do not
    cause spurious links. Missing values and skipped steps are assumed to be missing at random.

    Args:
        {data, lags, time, sequence, static, dynamic.latent, search.method, resampling.score}
        {local_model, dynamic.knowledge, max_parents, prior, seed, threads, time_limit, progress}
        {memory_limit}

    Returns:
        A `DynamicNetwork`.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> import numpy as np
        >>> rain, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> pk.learn_dynamic({"rain": rain, "river": np.roll(rain, 2) + noise}).links
        frozenset({('rain', 2, 'river')})
    """
    options = {"method": method, "score": score, "local_model": local_model, "prior": prior}
    options |= {"knowledge": knowledge, "max_parents": max_parents}  # type: ignore[dict-item]
    context = Context.checked(
        seed=seed,
        threads=threads,
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )
    with context, nothing_found_yet():
        network = Learner(*read(data, lags, time, sequence, static, latent, options, context)).run()
    if network.stopped == "interrupted":
        raise Interrupted(network)
    if network.stopped == "time_limit":
        warn([_CUT_SHORT], InferenceWarning)
    return network


class Learner:
    """Structural EM (Friedman, Murphy & Russell 1998), which on complete data is one search."""

    def __init__(self, observed: Sequences, plan: Plan) -> None:
        self._observed, self._plan = observed, plan
        self._random, self._stopped = np.random.default_rng(plan.context.seed), "finished"
        masks = missing_masks(observed.data, observed.data.names)
        self._shares = {name: 1 - float(missing.mean()) for name, missing in masks.items()}
        if empty := [name for name, share in self._shares.items() if share == 0]:
            raise DataError(
                f"These columns have only missing values: {listing(empty)}. Leave them out."
            )
        self.completed, self.lags = with_nearest(observed), plan.lags
        self._further: FirstSteps = {}

    @one_blas_thread()
    def run(self) -> DynamicNetwork:
        plan = self._plan
        types = self._observed.data.types
        # Latent states would pass for trends. And the terms of a trend or a season are numbers.
        examined = [
            n
            for n in plan.series
            if not plan.latent and plan.model.kind_for(types[n], ["continuous"])
        ]
        signals = signals_of(self._observed, examined, plan.lags)
        baseline = find_baseline(signals, plan.context)
        is_gaussian = _is_gaussian(self._observed, plan, signals, baseline)
        self.findings = Findings(baseline, is_gaussian, self._shares)
        self._static, static_edges = self._learn_static()
        template = self._with_latent() if plan.latent else self._without_latent()

        data, usual = self._observed.data, template.usual
        edges = undecided({n: own.parents for n, own in usual.items()}, plan, data.interventions)
        used = {parent for node in usual.values() for parent in node.parents}
        periods = tuple(p for p in baseline.periods if harmonic_names(p)[0] in used)
        encoding = Encoding.of(data, data.names, grouped=False, neighbours=lambda _: ())
        contents = DynamicContents(
            tuple(widened(n, self._observed, plan.static) for n in template.nodes),
            plan.static,
            tuple(plan.latent),
            tuple(sorted({*edges, *static_edges})),
            TimeTerms(not used.isdisjoint(TimeTerms(True).names), periods),
            int(self._observed.steps.max()) + 1,
            plan.grid,
            plan.sequence,
            replace(encoding, arbitrary_order=frozenset()),
            self._stopped,
        )
        return DynamicNetwork(contents)

    def _without_latent(self) -> Template:
        plan = self._plan
        rounds = min(self._iterations - 1, _MAX_ROUNDS) + bool(self._shares)
        if rounds:
            own = {(name, 1, name) for name in plan.series}
            self._imputed({link for link in own if plan.constraints.permits(link)}, 2)
        for _ in range(rounds):
            if not self._is_over:
                self._imputed(self._search(_LENIENT), self._iterations)
        links = self._last_search()
        if not self._is_over:
            self._further = further_parents(self._parents(links), self.completed, plan)
        self._imputed(links, self._iterations if rounds else 0)
        return self._fitted(links)

    def _with_latent(self) -> Template:
        """It starts as a hidden Markov model, and then searches given draws of the states."""
        plan, data = self._plan, self._observed.data
        observed = replace(self._observed, data=with_latent(data, plan.latent))
        em = BaumWelch(observed, plan, self._static)
        chains = {(name, 1, name) for name in plan.latent}
        links = chains | {
            (h, 0, x) for h in plan.latent for x in plan.series if x not in plan.latent
        }
        links = set(filter(plan.constraints.permits, links))
        links |= {link for link in plan.constraints.required if link[2] in plan.series}
        plan.constraints.required |= chains & links
        estimate = em.from_scratch(parents_of(links, plan.series), self.completed, self._random)
        for _ in range(_MAX_ROUNDS):
            if self._is_over:
                break
            self._draw_latent(em, estimate.template)
            if (found := self._last_search(_SHARE_OF_OTHER_SEARCHES)) == links:
                break
            links = found
            estimate = em.improved(em.start(parents_of(links, plan.series), self.completed))
        if not estimate.converged and not self._is_over:
            warn(
                ["EM had not converged. The latent series may have too many states."],
                InferenceWarning,
            )
        return estimate.template

    def _draw_latent(self, em: BaumWelch, template: Template) -> None:
        plan = self._plan
        completed = replace(self.completed, data=with_latent(self.completed.data, plan.latent))
        self.completed = em.drawn(template, completed, self._random)
        if self._shares:
            drawn = {name: self.completed.data.codes(name) for name in plan.latent}
            data = with_latent(self._observed.data, plan.latent)._with_columns(drawn)
            known = replace(self._observed, data=data)
            self.completed = redrawn(
                template, known, self.completed, 4 * _SWEEPS, self._random, plan.context
            )

    @property
    def _iterations(self) -> int:
        """EM's error shrinks by about the share of the information that is missing."""
        missing = 1 - min(self._shares.values(), default=1.0) ** 2
        return (
            min(math.ceil(math.log(_SETTLED) / math.log(missing)), _MAX_ITERATIONS)
            if missing
            else 1
        )

    @property
    def _is_over(self) -> bool:
        if self._stopped == "finished" and self._plan.context.is_time_up:
            self._stopped = "time_limit"
        return self._stopped != "finished"

    def _search(
        self, strictness: float | None, share: float = _SHARE_OF_OTHER_SEARCHES
    ) -> set[Link]:
        search = LinkSearch(self.completed, self._plan, self.findings, self.lags)
        links = search.run(0 if self._stopped == "interrupted" else share, strictness=strictness)
        if self._stopped != "interrupted" and (
            search.stopped == "interrupted" or strictness is None
        ):
            self._stopped = search.stopped
        return links

    def _last_search(self, share: float = _SHARE_OF_LAST_SEARCH) -> set[Link]:
        if self._plan.chooses_lags:
            self.lags = max((lag for _, lag, _ in self._search(_STRICT)), default=1) or 1
        return self._search(None, share)

    def _parents(self, links: set[Link]) -> Parents:
        plan, baseline = self._plan, self.findings.baseline
        parents = parents_of(links, plan.series)
        return with_time_terms(parents, self.completed, plan, baseline, self.lags)

    def _fitted(self, links: set[Link]) -> Template:
        plan, baseline = self._plan, self.findings.baseline
        nodes = fit_series(self._parents(links), self.completed, plan, self.findings, self._further)
        return Template([*nodes, *self._static], plan.static, baseline.terms)

    def _imputed(self, links: set[Link], iterations: int) -> None:
        for _ in range(iterations):
            if self._is_over:
                return
            with collected():
                template = self._fitted(links)
            self.completed = redrawn(
                template, self._observed, self.completed, _SWEEPS, self._random, self._plan.context
            )

    def _learn_static(self) -> tuple[list[Conditional], Sequence[Arc]]:
        """An ordinary network, on a row for each sequence."""
        plan, context = self._plan, self._plan.context
        if not plan.static:
            return [], ()
        table = self._observed.window([(name, 0) for name in plan.static], self._observed.starts)
        options: dict[str, Any] = {
            "score": plan.score,
            "local_model": plan.model.name,
            "knowledge": plan.constraints.on((), plan.static),
            "max_parents": {n: most for n, most in plan.max_parents.items() if n in plan.static},
        }
        found, network = search_and_fit(
            table,
            "auto",
            plan.prior,
            needs_score=False,
            seed=context.seed,
            threads=context.threads,
            time_limit=context.seconds_left and context.seconds_left * _SHARE_OF_OTHER_SEARCHES,
            progress=False,
            memory_limit=context.memory_limit,
            **options,
        )
        if found.stopped == "interrupted":
            raise KeyboardInterrupt
        return [network.node(name) for name in plan.static], network.cpdag.edges


def undecided(parents: Parents, plan: Plan, was_set: Container[str]) -> Sequence[Arc]:
    """Only an arc within a step can turn round."""
    series, constraints = set(plan.series), plan.constraints
    arcs = [(p, name) for name in plan.series for p in parents[name]]
    fixed = {
        (parent, child)
        for parent, child in arcs
        if parent not in series
        or parent in plan.latent
        or (parent, 0, child) in constraints.required
        or not constraints.permits((child, 0, parent))
        or parent in was_set
        or child in was_set
    }
    if len(fixed) == len(arcs):
        return ()
    return DAG({*series, *(parent for parent, _ in arcs)}, arcs).cpdag(fixed=fixed).edges


def _is_gaussian(
    sequences: Sequences, plan: Plan, signals: Sequence[Signal], baseline: Baseline
) -> bool:
    """Judged on what each series' own past leaves, as those rows are about independent."""
    data = sequences.data
    if not plan.is_default or not signals or set(data.types.values()) != {"continuous"}:
        return False
    columns = {own.name: own.innovations(baseline.seasons[own.name]) for own in signals}
    innovations = replace(
        sequences, data=Dataset._of(dict.fromkeys(columns, "continuous"), {}, columns)
    )
    lags = min(plan.lags, 2)
    rows = np.unique(np.concatenate([own.rows for own in signals]))[2 * lags :]
    table = innovations.window([(name, lag) for lag in range(lags + 1) for name in columns], rows)
    return is_linear_gaussian(table, table.names)
