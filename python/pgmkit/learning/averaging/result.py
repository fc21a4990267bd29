"""What `posterior` returns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pgmkit import priors, scores
from pgmkit.base.context import Context
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.memory import require_memory
from pgmkit.base.options import whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import counted, listing
from pgmkit.data import Source, as_dataset
from pgmkit.graph import DAG
from pgmkit.graph.arc_probabilities import ArcProbabilities
from pgmkit.graph.graphs import undirect
from pgmkit.graph.names import Names, known_name
from pgmkit.inference import Answer
from pgmkit.inference.calls import Call, Options
from pgmkit.learning.averaging.diagnostics import Diagnostics, variance_of_sum
from pgmkit.learning.averaging.draws import Draws
from pgmkit.learning.averaging.exact import ExactSampler
from pgmkit.learning.averaging.queries import Values, averaged_answer
from pgmkit.learning.structure.settings import Settings
from pgmkit.models.bayesian import BayesianNetwork, fit
from pgmkit.models.bayesian.fitting import DEFAULT_PRIOR

_GRAPHS_FOR_ESTIMATES = 4000
_BYTES_PER_DRAWN_NODE = 100


@dataclass(frozen=True, repr=False)
class SampleEstimate:
    """A probability that was estimated from sampled graphs."""

    probability: float
    standard_error: float
    samples: int

    def __float__(self) -> float:
        return self.probability

    def __repr__(self) -> str:
        return (
            f"{self.probability:.3f}, with standard error {self.standard_error:.3f}, "
            f"estimated from {counted(self.samples, 'sampled graph')}"
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class Posterior(ArcProbabilities):
    """A distribution over the graphs on some columns. Get one from `posterior`.

    Attributes:
        method: How it was found: "exact", "mcmc" or "single_arc".
        log_marginal_likelihood: The log of the sum of exp(score) over all allowed graphs. Only
            exact sums give it.
        diagnostics: How well the chains mixed, or None for an exact posterior. Its fields include
            `converged`, the largest `disagreement` between two chains and the `disputed_arc` that
            has it, and the `effective_samples` and `standard_error` of the worst arc.
        stopped: Why it ended: "finished", "time_limit" or "interrupted".
        nodes: The columns' names.

    Examples:
        >>> import pgmkit as pk
        >>> graphs = pk.posterior({"a": [0, 1] * 20, "b": [0, 1] * 20})
        >>> graphs.exact, round(graphs.adjacency("a", "b"), 3)
        (True, 1.0)
    """

    method: str
    log_marginal_likelihood: float | None = None
    diagnostics: Diagnostics | None = None
    stopped: str = "finished"
    _graphs: Draws | ExactSampler = field(compare=False)
    _settings: Settings = field(hash=False)
    _constants: tuple[str, ...]
    _omits_families: bool

    @property
    def exact(self) -> bool:
        """Whether the probabilities of arcs are exact."""
        return self.method == "exact"

    @documented
    def sample_dags(
        self,
        n: int,
        *,
        seed: int = 0,
        threads: int | None = None,
        memory_limit: float | None = None,
    ) -> list[DAG]:
        """Draw `n` graphs. Those of an exact posterior are independent.

        After MCMC, they are picked from the graphs that the chains kept, without repeats until all
        have been used.

        Args:
            n: How many graphs to draw.
            {seed, threads, memory_limit}

        Returns:
            A list of DAGs.

        Raises:
            {OptionError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> graphs = pk.posterior({"a": [0, 1] * 20, "b": [0, 1] * 20})
            >>> [len(drawn.arcs) for drawn in graphs.sample_dags(3)]
            [1, 1, 1]
        """
        context = Context.checked(
            seed=seed, threads=threads, progress=False, memory_limit=memory_limit
        )
        return self._sampled(whole_number("n", n), context)

    def _sampled(self, n: int, context: Context) -> list[DAG]:
        needed = n * len(self.nodes) * _BYTES_PER_DRAWN_NODE
        require_memory(
            needed, context.memory_limit, job=f"Drawing {n:,} graphs", advice="Ask for fewer"
        )
        if isinstance(self._graphs, ExactSampler):
            return self._graphs.draw(n, context).dags(self.nodes, context)
        shuffled = np.random.default_rng(context.seed).permutation(len(self._graphs))
        return self._graphs.take(np.resize(shuffled, n)).dags(self.nodes, context)

    @documented
    def estimate_ancestor(self, ancestor: str, descendant: str) -> SampleEstimate:
        """Estimate the probability of a directed path between two nodes, from sampled graphs.

        Args:
            ancestor: The node where the path starts.
            descendant: The node where it ends.

        Returns:
            An estimate, with its `probability`, `standard_error` and number of `samples`.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> graphs = pk.posterior({"a": [0, 1] * 20, "b": [0, 1] * 20})
            >>> round(graphs.estimate_ancestor("a", "b").probability, 1)
            0.5
        """
        ends = known_name(ancestor, self._known), known_name(descendant, self._known)
        found = self._draws.spaced(_GRAPHS_FOR_ESTIMATES * 4).have_path(*ends)
        error = math.sqrt(variance_of_sum((found - found.mean()) / len(found)))
        return SampleEstimate(float(found.mean()), error, len(found))

    @documented
    def query(
        self,
        target: Names,
        given: Values = None,
        do: Values = None,
        *,
        graphs: int = 400,
        data: Source | None = None,
        prior: priors.Prior | None = DEFAULT_PRIOR,
        seed: int = 0,
        threads: int | None = None,
        time_limit: float | None = None,
        progress: ProgressOption = None,
        memory_limit: float | None = None,
    ) -> Answer:
        """A network's `query`, averaged over sampled graphs: an estimate with a standard error.

        Args:
            {target, given, do}
            graphs: The number of graphs to average over. Each distinct graph is fitted to the data.
            data: The data to fit them to. It is needed only if the posterior came from a score
                cache.
            prior: The prior of the parameters, as in `fit`. Under a BDeu score, the default has the
                score's equivalent sample size.
            {seed, threads}
            time_limit: Checked between graphs. Past it, the call raises `TooLarge`.
            {progress, memory_limit}

        Returns:
            An `Answer`.

        Raises:
            {OptionError, evidence.DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> graphs = pk.posterior({"a": [0, 1] * 20, "b": [0, 1] * 20})
            >>> round(graphs.query("b", given={"a": 1}, graphs=10)[1], 1)
            1.0
        """
        graphs = whole_number("graphs", graphs, least=2)
        is_one = isinstance(target, str) or not isinstance(target, Iterable)
        asked: Iterable[Any] = [target] if is_one else target
        if not (targets := [known_name(name, self._known) for name in asked]):
            raise OptionError("target must name at least one column")
        if not all(values is None or isinstance(values, Mapping) for values in (given, do)):
            raise OptionError("given and do must be dicts from a column's name to its value")
        if (source := self._dataset if data is None else data) is None:
            raise OptionError("A score cache has no rows to fit networks to. Pass them as data=.")
        dataset, settings = as_dataset(source, columns=self.nodes), self._settings
        if prior is DEFAULT_PRIOR:
            prior = scores.traits_of(settings.score)._parameter_prior or prior

        def fitted(dag: DAG) -> BayesianNetwork:
            # No direction is undecided, since each has its own graphs in the average.
            return fit(
                dag,
                dataset,
                local_model=settings.model.name,
                random_intercept=settings.model.random_intercept and not settings.model.is_implied,
                score=settings.score if isinstance(settings.score, scores.Score) else None,
                prior=prior,
                cpdag=undirect(dag, ()),
                threads=threads,
                progress=lambda _: call.context.check(),
                memory_limit=memory_limit,
            )

        options = Options(seed=seed, threads=threads, memory_limit=memory_limit)
        with Call(options | {"time_limit": time_limit, "progress": progress}) as call:
            if isinstance(self._graphs, ExactSampler):
                dags = self._sampled(graphs, call.context)
            else:
                dags = self._graphs.spaced(graphs).dags(self.nodes, call.context)
            return averaged_answer(dags, fitted, targets, given, do, call.context)

    @cached_property
    def _draws(self) -> Draws:
        if isinstance(self._graphs, Draws):
            return self._graphs
        return self._graphs.draw(_GRAPHS_FOR_ESTIMATES, Context.checked(progress=False))

    def _known_tiers(self) -> Sequence[Sequence[str]]:
        return self._settings.knowledge.tiers

    def _warnings(self) -> list[str]:
        if self.diagnostics is None or self.diagnostics.converged:
            return []
        return ["The chains mixed poorly: do not rely on these figures."]

    def _heading(self) -> list[str]:
        size = counted(len(self.nodes), "node")
        if isinstance(self._graphs, ExactSampler):
            prior = ", order-modular prior" if self._graphs.order_modular else ""
            lines = [
                f"Exact posterior over graphs on {size}: {self._settings}{prior}",
                f"  log marginal likelihood, over all graphs: {self.log_marginal_likelihood:,.3f}",
            ]
        else:
            lines = [
                f"Posterior over graphs on {size}, sampled by {self.method}: {self._settings}",
                f"  {self.diagnostics}",
            ]
        lines += [f"  {caution}" for caution in self._warnings()]
        if self._constants:
            lines.append(f"  constant, and so kept isolated: {listing(self._constants)}")
        if self._omits_families:
            lines.append("  Parent sets that could not be fitted were given no weight.")
        return lines
