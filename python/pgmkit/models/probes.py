"""Which node to observe next."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import InferenceWarning, OptionError, TooLarge
from pgmkit.base.warn import collected, warn
from pgmkit.data import State
from pgmkit.data.table import Reals, code_type
from pgmkit.graph.names import known_name
from pgmkit.inference.calls import Call, Options, warn_if_rough, warn_of_fallback
from pgmkit.inference.engine import Batch, Evidence
from pgmkit.inference.variables import Assignment
from pgmkit.models.batches import BatchQueries
from pgmkit.models.questions import SingleQueries
from pgmkit.probing import Information, information

# With these, an estimate of 0.01 nats has a standard error of 0.0006.
_DRAWS = 50_000


class InformationQueries(SingleQueries, BatchQueries):
    @documented
    def information(
        self,
        target: str,
        given: Assignment = None,
        *,
        method: str = "auto",
        group: State | None = None,
        **options: Unpack[Options],
    ) -> Information:
        """Rank the unobserved nodes by how much observing each would tell about the target.

        The measure is the mutual information, given the evidence. It is exact for tables and for
        Gaussian networks. Otherwise it is estimated from draws, with each number in 32 bins.

        Args:
            target: A node's name.
            {given, query.method, group, samples, seed, unseen, threads, strict.time_limit}
            {progress, memory_limit}

        Returns:
            An `Information`: a mapping from node to nats, largest first.

        Raises:
            {OptionError, evidence.DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> round(net.information("lung", given={"dysp": "yes"})["xray"], 2)
            0.21
        """
        variables = self._variables
        with Call(options, given) as call, collected() as cautions:
            evidence = self._evidence(given, None, group, [], call)
            wanted = self._unobserved(target, evidence)
            others = [i for i in self._wanted(None) if i != wanted and i not in evidence.observed]
            try:
                values, exact = self._information(wanted, others, evidence, method, call)
            except TooLarge:
                if method != "auto" or (fallback := self._fallback()) is None:
                    raise
                values, exact = self._information(wanted, others, evidence, fallback.method, call)
                warn_of_fallback(fallback.method)
        warn(list(dict.fromkeys(cautions))[:3], InferenceWarning)
        found = {variables.names[index]: value for index, value in zip(others, values, strict=True)}
        return information.ranked(
            target, found | dict.fromkeys(self._separated(target, evidence), 0), exact
        )

    def _separated(self, target: str, evidence: Evidence) -> Sequence[str]:
        """Unobserved nodes that the graph shows to be independent of the target."""
        return ()

    def _unobserved(self, target: str, evidence: Evidence) -> int:
        index = self._variables.index
        if index[known_name(target, index)] in evidence.observed:
            raise OptionError(f"{target!r} is the target, so it cannot also be given")
        return index[target]

    def _information(
        self, target: int, others: list[int], evidence: Evidence, method: str, call: Call
    ) -> tuple[list[float], bool]:
        engine, context = self._engine_for(method, evidence), call.context
        states = self._variables.states
        if all(states):
            own = engine.query([target], evidence, context)
            warn_if_rough(engine, method, [own])
            joints = self._joints(target, own.values, others, evidence, method, call)
            return list(map(information.of_table, joints)), engine.exact or bool(own.exact)
        is_normal = engine.exact and not any(states)
        if is_normal and engine.query([target], evidence, context).distributions is None:
            pairs = (engine.query([target, other], evidence, context) for other in others)
            return [information.of_normals(np.asarray(p.covariance)) for p in pairs], True
        count = context.samples or _DRAWS
        self._require_room_for_rows(count, call, "Lower samples")
        draws, found = self._draw(count, evidence, method, call), list[float]()
        codes = information.binned(draws[target])
        for other in others:
            context.check(len(found) / len(others))
            found.append(information.of_draws(codes, information.binned(draws[other])))
        return found, False

    def _joints(
        self,
        target: int,
        marginal: Reals,
        others: list[int],
        evidence: Evidence,
        method: str,
        call: Call,
    ) -> list[Reals]:
        """A batch with a row for each state of the target gives all, if no evidence is soft."""
        if evidence.likelihoods or not others:
            engine = self._engine(method)
            return [
                engine.query([target, other], evidence, call.context).values for other in others
            ]
        states, possible = self._variables.states, np.flatnonzero(marginal)
        rows = Batch(len(possible), [None] * len(states))
        for variable, codes in (evidence.observed | {target: possible}).items():
            rows.columns[variable] = np.full(rows.count, codes, code_type(len(states[variable])))
        if evidence.group is not None:
            rows.groups = np.full(rows.count, evidence.group, np.uint32)
        found = self._marginals(others, rows, method, call)
        return [conditional * marginal[possible, None] for conditional in found]
