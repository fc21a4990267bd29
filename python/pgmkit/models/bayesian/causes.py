"""The causal questions that a Bayesian network answers."""

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

from pgmkit import causal
from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import ImpossibleEvidence, InferenceWarning, TooLarge
from pgmkit.base.warn import collected, warn, warn_of_some
from pgmkit.base.wording import listing
from pgmkit.causal import Effect
from pgmkit.causal.cases import MAX_SHOWN, Case, cases, oriented, unidentified
from pgmkit.causal.effects import checked_change, distinct
from pgmkit.causal.undecided import Question, undecided_edges
from pgmkit.data import State
from pgmkit.graph import Arc
from pgmkit.graph.names import Names, known_names
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.variables import Assignment
from pgmkit.models.bayesian.contrasts import Asking, contrast
from pgmkit.models.bayesian.interventions import InterventionChecks, among
from pgmkit.models.bayesian.orienting import nodes_for

# A cause and an outcome in a clique of 12 have one more than this. It takes some seconds.
MAX_CASES = 1024

_REFITTED = (
    "The reversed distributions of {} have no closed form, so they were fitted to draws from the "
    "network, and are approximate. To fit them to the data: fit(new.dag, data, cpdag=new.cpdag)."
)


class CausalQueries(InterventionChecks):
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
        return question, change, Asking(call, among(given, question), method, group)

    def _hidden(self, unobserved: Names | None, question: Question) -> set[str]:
        if unobserved is not None:
            return known_names(unobserved, self._nodes)
        return self._latent - question.nodes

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
