"""Refusing an intervention whose result rests on an undecided direction or a latent node."""

import contextlib
import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from typing import Any, Self

import numpy as np

from pgmkit.base.context import Context, OutOfTime
from pgmkit.base.errors import ImpossibleEvidence, TooLarge, Unidentified
from pgmkit.base.warn import collected
from pgmkit.base.wording import listing
from pgmkit.causal.cases import MAX_SHOWN, Case, cases, unidentified
from pgmkit.causal.doors import Door, find_door, require_enough_states
from pgmkit.causal.effects import brief
from pgmkit.causal.undecided import Question, undecided_edges
from pgmkit.data.table import missing_mask
from pgmkit.distributions import Conditional
from pgmkit.em.record import EMRecord
from pgmkit.graph import DAG, PDAG, Arc
from pgmkit.inference.calls import Call
from pgmkit.inference.engine import Batch
from pgmkit.inference.variables import Assignment
from pgmkit.models.bayesian.contrasts import Asking
from pgmkit.models.bayesian.directed import DirectedModel
from pgmkit.models.bayesian.orienting import nodes_for
from pgmkit.models.bayesian.surgery import cut_networks, randomised
from pgmkit.models.regimes import Regime, regimes_of

_RELY_ON_LATENT = (
    "To rely on the fitted latent nodes instead, pass unobserved=() to effect, or add them to do= "
    "with the probability of each state."
)


class InterventionChecks(DirectedModel):
    _em: EMRecord | None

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

    # Latent nodes, and other members of the equivalence class.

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
            [outcome], asking = one.outcomes, Asking(call, among(given, one))
            with collected(), contextlib.suppress(TooLarge, ImpossibleEvidence, OutOfTime):
                for case in itertools.islice(cases(dag, cpdag, one), MAX_SHOWN + 1):
                    if one.nodes.isdisjoint(case.dag.descendants(one.causes)):
                        answer = asking.query(self, outcome, None)
                    else:
                        network, _ = self._in_case(case, one, call.context)
                        answer = asking.query(network, outcome, among(do, one))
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


def among(values: Assignment, question: Question) -> Mapping[str, Any]:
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
