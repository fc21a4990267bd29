"""The causal questions that a Bayesian network answers, and its refusal of those left open."""

import contextlib
import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np

from pgmkit import causal
from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import ImpossibleEvidence, InferenceWarning, TooLarge, Unidentified
from pgmkit.base.warn import collected, warn, warn_of_some
from pgmkit.base.wording import listing
from pgmkit.causal import Effect
from pgmkit.causal.cases import MAX_SHOWN, Case, cases, oriented, unidentified
from pgmkit.causal.doors import Door, find_door, require_enough_states
from pgmkit.causal.effects import brief, checked_change, distinct
from pgmkit.causal.undecided import Question, undecided_edges
from pgmkit.data import State
from pgmkit.data.table import missing_mask
from pgmkit.distributions import Conditional
from pgmkit.em.record import EMRecord
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.graph.names import Names, known_names
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Batch
from pgmkit.inference.variables import Assignment
from pgmkit.models.bayesian.contrasts import Asking, contrast
from pgmkit.models.bayesian.directed import DirectedModel
from pgmkit.models.bayesian.orienting import nodes_for
from pgmkit.models.bayesian.surgery import cut_networks, randomised
from pgmkit.models.regimes import Regime, regimes_of

# A cause and an outcome in a clique of 12 have one more than this. It takes some seconds.
MAX_CASES = 1024

_REFITTED = (
    "The reversed distributions of {} have no closed form, so they were fitted to draws from the "
    "network, and are approximate. To fit them to the data: fit(new.dag, data, cpdag=new.cpdag)."
)
_RELY_ON_LATENT = (
    "To rely on the fitted latent nodes instead, pass unobserved=() to effect, or add them to do= "
    "with the probability of each state."
)


class CausalQueries(DirectedModel):
    _em: EMRecord | None

    @documented
    def effect(
        self,
        cause: str,
        outcome: str,
        *,
        values: Sequence[Any] | None = None,
        given: Assignment = None,
        unobserved: Names | None = None,
        method: str = "auto",
        group: State | None = None,
        **options: Unpack[Options],
    ) -> Effect:
        """The average change in `outcome` when `cause` is set to one value instead of another.

        Args:
            {cause, outcome, values, given, unobserved, query.method, group, samples, seed, unseen}
            {threads, strict.time_limit, progress, memory_limit}

        Returns:
            An `Effect`. For a confidence interval, use `bootstrap_effect`.

        Raises:
            Unidentified: If the effect differs among the equivalent networks, or if neither the
                back-door nor the front-door formula identifies it without the unobserved nodes.
            {OptionError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> round(net.effect("smoke", "lung", values=("no", "yes"))["yes"], 3)
            0.09
        """
        with Call(options, given) as call:
            question, change, asking = self._ask(cause, outcome, values, given, method, group, call)
            if not (arcs := undecided_edges(self._dag, self._causal_graph, question)):
                return self._effect(Case((), self._dag), question, change, unobserved, asking)
            parts = cases(self._dag, self._causal_graph, question)
            found = []
            with collected(), contextlib.suppress(TooLarge, ImpossibleEvidence, OutOfTime):
                for case in itertools.islice(parts, MAX_SHOWN + 1):
                    found.append(self._effect(case, question, change, (), asking))
                if len(found) <= MAX_SHOWN and len(distinct(found)) == 1:
                    arcs = []  # they all agree, although the graph alone does not show it
            if not arcs:
                return self._effect(Case((), self._dag), question, change, unobserved, asking)
        subject = (
            f"The effect on {outcome!r} of setting {cause!r} to {change[1]!r}, not {change[0]!r},"
        )
        raise unidentified(subject, arcs, [(one.assumed, one._brief()) for one in found])

    @documented
    def possible_effects(
        self,
        cause: str,
        outcome: str,
        *,
        values: Sequence[Any] | None = None,
        given: Assignment = None,
        unobserved: Names | None = None,
        method: str = "auto",
        group: State | None = None,
        **options: Unpack[Options],
    ) -> tuple[Effect, ...]:
        """The distinct effects over the networks that are equivalent to this one.

        As in IDA (Maathuis et al. 2009), it tries only the undecided edges at the cause, so the
        size of the equivalence class does not matter.

        Args:
            {cause, outcome, values, given, unobserved, query.method, group, samples, seed, unseen}
            {threads, strict.time_limit, progress, memory_limit}

        Returns:
            A tuple of `Effect`s, each with the directions that it `assumed`. The first is the
            effect in `dag`. There is only one if the effect is identified.

        Raises:
            Unidentified: If in one of the networks neither the back door nor the front door avoids
                the unobserved nodes.
            {OptionError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> data = {"a": [0] * 50 + [1] * 50, "b": [0] * 40 + [1] * 50 + [0] * 10}
            >>> net = pk.fit(pk.DAG(["a", "b"], [("a", "b")]), data, prior=None)
            >>> [(one.assumed, round(one[1], 2)) for one in net.possible_effects("a", "b")]
            [((('a', 'b'),), 0.6), ((('b', 'a'),), 0.0)]
        """
        found: list[Effect] = []
        with Call(options, given) as call, collected() as cautions:
            question, change, asking = self._ask(cause, outcome, values, given, method, group, call)
            parts: list[Case] = []
            for case in cases(self._dag, self._causal_graph, question):
                call.context.check()
                parts.append(case)
                if len(parts) > MAX_CASES:
                    raise TooLarge(
                        f"The effect of {cause!r} on {outcome!r} has over {MAX_CASES:,} possible "
                        "values, which is the limit. Decide some directions with oriented."
                    )
            for case in parts:
                call.context.check(len(found) / len(parts))
                found.append(self._effect(case, question, change, unobserved, asking))
        warn_of_some(cautions)
        return distinct(found)

    @documented
    def adjustment_set(
        self, cause: str, outcome: str, *, unobserved: Names | None = None
    ) -> tuple[str, ...]:
        """A minimal set of nodes that blocks every back-door path from the cause to the outcome.

        Among the minimal sets, it is the one nearest to the outcome, which tends to give the most
        precise estimate.

        Args:
            {cause, outcome, unobserved}

        Returns:
            A sorted tuple of names, which is empty if no adjustment is needed.

        Raises:
            OptionError: If a node is unknown, or no set blocks those paths.
            {Unidentified}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.adjustment_set("lung", "dysp", unobserved="bronc")
            ('smoke',)
        """
        hidden = self._hidden(unobserved, Question([cause], [outcome]))
        return causal.adjustment_set(self._dag, self._causal_graph, cause, outcome, hidden)

    @documented
    def oriented(self, arcs: Iterable[Arc], *, seed: int = 0, threads: int | None = None) -> Self:
        """The equivalent network in which these directions, and all that follow, are decided.

        It has the same joint distribution. An arc between tables or between linear Gaussian nodes
        is reversed exactly. Other nodes are fitted to draws from this network, with a warning.

        Args:
            arcs: (cause, effect) pairs. `dag.arcs` declares the whole graph causal.
            {seed, threads}

        Returns:
            The new network. This one is unchanged.

        Raises:
            OptionError: If no equivalent network has all these arcs.

        Examples:
            >>> import pgmkit as pk
            >>> data = {"a": [0] * 50 + [1] * 50, "b": [0] * 40 + [1] * 50 + [0] * 10}
            >>> net = pk.fit(pk.DAG(["a", "b"], [("a", "b")]), data, prior=None)
            >>> round(net.oriented([("b", "a")]).effect("b", "a")[1], 2)
            0.6
        """
        dag, cpdag = oriented(self._dag, self.cpdag, arcs)
        with Context.checked(seed=seed, threads=threads, progress=False) as context:
            nodes, refitted = nodes_for(self, dag, dag.nodes, context)
        if refitted:
            warn([_REFITTED.format(listing(refitted))], InferenceWarning)
        return self._with_nodes(nodes, cpdag.edges)

    # What the network supplies.

    @property
    def cpdag(self) -> PDAG:
        raise NotImplementedError

    @property
    def _causal_graph(self) -> PDAG:
        raise NotImplementedError

    def node(self, name: str) -> Conditional:
        raise NotImplementedError

    def _with_nodes(self, nodes: Iterable[Conditional], undecided: Iterable[Arc]) -> Self:
        raise NotImplementedError

    # The steps of an effect.

    def _ask(
        self,
        cause: str,
        outcome: str,
        values: Sequence[Any] | None,
        given: Assignment,
        method: str,
        group: State | None,
        call: Call,
    ) -> tuple[Question, tuple[Any, Any], Asking]:
        change, variables = checked_change(self, cause, outcome, values), self._variables
        self._engine(method)  # to check its name
        for value in change:
            evidence = variables.evidence(given, {cause: value}, call.skips_unseen)
        question = self._question(evidence, [variables.index[outcome]])
        return question, change, Asking(call, _among(given, question), method, group)

    def _hidden(self, unobserved: Names | None, question: Question) -> set[str]:
        if unobserved is not None:
            return known_names(unobserved, self._nodes)
        return self._latent - question.nodes

    @property
    def _latent(self) -> set[str]:
        return set(self._em.latent if self._em else ())

    def _door(
        self, dag: DAG, cause: str, outcome: str, hidden: Set[str], given: Collection[str]
    ) -> Door | None:
        latent = self._latent & hidden
        try:
            if (door := find_door(dag, cause, outcome, hidden, given)) and latent:
                sizes = {name: len(node.states) or math.inf for name, node in self._nodes.items()}
                require_enough_states(dag, cause, outcome, door, latent, sizes)
        except Unidentified as error:
            if latent:
                error.add_note(_RELY_ON_LATENT)
            raise
        return door

    def _trusting_latent(self) -> Self:
        """The same network, whose `do` takes the latent nodes as known."""
        if not self._latent:
            return self
        network = self._with_nodes(self._nodes.values(), self._causal_graph.edges)
        network._em = None
        return network

    def _effect(
        self,
        case: Case,
        question: Question,
        change: tuple[Any, Any],
        unobserved: Names | None,
        asking: Asking,
    ) -> Effect:
        [cause], [outcome] = question.causes, question.outcomes
        hidden = self._hidden(unobserved, question)
        door = self._door(case.dag, cause, outcome, hidden, asking.given) if hidden else None
        if question.nodes.isdisjoint(case.dag.descendants(cause)):
            answer = asking.query(self, outcome, None)
            return Effect(cause, change, answer, answer, has_path=False, assumed=case.arcs)
        network, is_exact = self._in_case(case, question, asking.context)
        effect = contrast(network, cause, outcome, change, asking)
        if not is_exact:
            method = f"{effect.method}, with reversed nodes fitted to draws"
            control, treated = (
                replace(arm, exact=False, standard_error=None, method=method)
                for arm in (effect.control, effect.treated)
            )
            effect = Effect(cause, change, control, treated)
        above = case.dag.ancestors(outcome) if self._em else ()
        latent = tuple(sorted(self._hidden(None, question).intersection(above)))
        return replace(effect, assumed=case.arcs, identification=door, _latent=latent)

    def _in_case(self, case: Case, question: Question, context: Context) -> tuple[Self, bool]:
        """A network that answers as the case does, and whether it does so exactly."""
        if not case.arcs:
            return self._trusting_latent(), True
        wanted = case.dag.ancestral(question.nodes).nodes
        nodes, refitted = nodes_for(self, case.dag, wanted, context)
        return self._with_nodes(nodes, ())._trusting_latent(), set(refitted) <= set(question.causes)

    # Refusing `do`.

    def _check_do(self, question: Question, given: Assignment, do: Assignment, call: Call) -> None:
        dag, cpdag = self._dag, self._causal_graph
        if not (arcs := undecided_edges(dag, cpdag, question)):
            self._check_doors(question)
            return
        # The error shows one of the outcomes, if possible an end of the first undecided edge.
        outcomes = sorted(question.outcomes, key=lambda name: name not in arcs[0])
        singles = (question._replace(outcomes=[name]) for name in outcomes)
        answers = []
        for one in itertools.islice((q for q in singles if undecided_edges(dag, cpdag, q)), 1):
            [outcome], asking = one.outcomes, Asking(call, _among(given, one))
            with collected(), contextlib.suppress(TooLarge, ImpossibleEvidence, OutOfTime):
                for case in itertools.islice(cases(dag, cpdag, one), MAX_SHOWN + 1):
                    if one.nodes.isdisjoint(case.dag.descendants(one.causes)):
                        answer = asking.query(self, outcome, None)
                    else:
                        network, _ = self._in_case(case, one, call.context)
                        answer = asking.query(network, outcome, _among(do, one))
                    answers.append((case.arcs, f"{outcome} has {brief(answer, answer.values)}"))
        raise unidentified(f"What follows from setting {listing(question.causes)}", arcs, answers)

    def _check_doors(self, question: Question) -> None:
        causes, given = set(question.causes), set(question.given)
        if not (hidden := self._latent - causes - given):
            return
        outcomes = sorted({*question.outcomes, *question.partly_given} - hidden - causes - given)
        for cause in sorted(causes):
            others = causes - {cause}
            dag = DAG(self._dag.nodes, [arc for arc in self._dag.arcs if arc[1] not in others])
            for outcome in () if hidden.isdisjoint(dag.ancestors(cause)) else outcomes:
                self._door(dag, cause, outcome, hidden, given | others)

    def _why_unsettable(self, name: str) -> str:
        edges = self._causal_graph.edges
        if not (others := [a if b == name else b for a, b in edges if name in (a, b)]):
            try:
                if latent := self._latent:
                    self._check_doors(Question([name], set(self._dag.descendants(name)) - latent))
            except Unidentified as error:
                return str(error)
            return ""
        return (
            f"What follows from setting {name} depends on the direction of its link with "
            f"{listing(others, show=str)}, which is undecided. Decide it with oriented or --orient."
        )

    def _with_roots(self, distributions: Mapping[str, Any]) -> DirectedModel:
        return randomised(self, distributions)

    def _cut(
        self, regimes: list[Regime], targets: list[int], batch: Batch
    ) -> Iterable[DirectedModel]:
        names, cpdag = self._variables.names, self._causal_graph
        ends = {name for edge in cpdag.edges for name in edge}
        outcomes = [names[target] for target in targets]
        for variables, rows in regimes:
            causes = [names[variable] for variable in variables]
            if not targets or (ends.isdisjoint(causes) and not self._latent):
                continue
            for seen in _observed_together(batch.take(rows)):
                given = {names[variable] for variable in seen}.difference(causes)
                question = Question(causes, outcomes, given)
                if arcs := undecided_edges(self._dag, cpdag, question):
                    raise unidentified(f"The answer for rows that set {listing(causes)}", arcs)
                self._check_doors(question)
        return cut_networks(self, [regime.set_variables for regime in regimes])


def _among(values: Assignment, question: Question) -> Mapping[str, Any]:
    """Without the missing values, whose nodes a part of the network may lack."""
    nodes = question.nodes
    return {} if values is None else {name: v for name, v in values.items() if name in nodes}


def _observed_together(batch: Batch) -> Iterator[list[int]]:
    """The variables that a row has, once for each missingness pattern."""
    masks = {
        variable: np.ones(batch.count, bool) if (mask := missing_mask(column)) is None else ~mask
        for variable, column in enumerate(batch.columns)
        if column is not None
    }
    return (pattern.set_variables for pattern in regimes_of(masks)) if masks else iter([[]])
