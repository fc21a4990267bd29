"""The queries that take one set of evidence."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import InferenceWarning, OptionError, TooLarge
from pgmkit.base.memory import require_memory
from pgmkit.base.options import whole_number
from pgmkit.base.warn import collected, warn
from pgmkit.base.wording import listing
from pgmkit.causal.undecided import Question
from pgmkit.data import Dataset, State, StateIndex
from pgmkit.data.design import Groups
from pgmkit.distributions.conditional import MAX_PARENTS
from pgmkit.graph.names import Names, known_name
from pgmkit.inference import Answer
from pgmkit.inference.approximate.tables import FallbackEngine
from pgmkit.inference.calls import Call, Options, warn_if_rough, warn_of_fallback
from pgmkit.inference.engine import Column, Engine, Evidence
from pgmkit.inference.variables import Assignment, split_random
from pgmkit.models.base import ModelBase


class SingleQueries(ModelBase):
    @documented
    def query(
        self,
        target: Names,
        given: Assignment = None,
        do: Assignment = None,
        *,
        method: str = "auto",
        group: State | None = None,
        **options: Unpack[Options],
    ) -> Answer:
        """The distribution of one node, or the joint distribution of several.

        If exact inference would need too much memory, the method "auto" approximates and warns.

        Args:
            {target, given, do, query.method, group, samples, seed, unseen, threads}
            {strict.time_limit, progress, memory_limit}

        Returns:
            An `Answer`: `[state]` is a probability, and a number has a `mean` and an `sd`.

        Raises:
            {OptionError, evidence.DataError, ImpossibleEvidence, Unidentified, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> round(net.query("lung", given={"xray": "yes"})["yes"], 3)
            0.489
            >>> round(net.query("lung", do={"xray": "yes"})["yes"], 3)
            0.055
        """
        variables, engine = self._variables, self._engine(method)
        targets = variables.targets(target)
        with Call(options, given) as call:
            if len(targets) > 1:
                self._require_joint(targets, call)
            model, evidence = self._asked(given, do, group, targets, call)
            engine = model._engine_for(method, evidence)
            try:
                found = engine.query(targets, evidence, call.context)
            except TooLarge:
                if method != "auto" or (fallback := model._fallback()) is None:
                    raise
                engine = fallback
                found = engine.query(targets, evidence, call.context)
                warn_of_fallback(found.method or engine.method)
        if not found.converged:
            if method == "auto" and call.context.samples is None:
                raise TooLarge(
                    f"No exact method fits, and {found.method or engine.method!r} did not "
                    "converge. Pass many samples=, or name the method= to see its rough answer."
                )
            warn_if_rough(engine, method, [found])
        exact = engine.exact or bool(found.exact)
        return Answer(
            tuple([variables.names[index] for index in targets]),
            tuple([variables.states[index] for index in targets]),
            found.values,
            found.method or engine.method,
            exact,
            np.zeros(found.values.shape) if exact else found.standard_error,
            found.converged,
            found.samples,
            found.effective_samples,
            found.covariance,
            tuple([variables.scale(index) for index in targets]),
            found.distributions,
        )

    @documented
    def most_probable(
        self,
        given: Assignment = None,
        do: Assignment = None,
        *,
        targets: Names | None = None,
        method: str = "auto",
        group: State | None = None,
        **options: Unpack[Options],
    ) -> dict[str, State]:
        """The values that are most probable together.

        Args:
            {given, do}
            targets: The nodes that are wanted, with the others summed out (marginal MAP). By
                default every node, observed ones included.
            {query.method, group, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            A dict of values by node.

        Raises:
            {OptionError, evidence.DataError, ImpossibleEvidence, Unidentified, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> net.most_probable({"dysp": "yes"}, targets=["bronc", "lung"])
            {'bronc': 'yes', 'lung': 'no'}
        """
        variables, engine, wanted = self._variables, self._engine(method), self._wanted(targets)
        with Call(options, given) as call:
            model, evidence = self._asked(given, do, group, wanted, call)
            engine = model._engine_for(method, evidence)
            try:
                codes = engine.most_probable(wanted, evidence, call.context)
            except TooLarge:
                if method != "auto" or (fallback := model._fallback()) is None:
                    raise
                with collected():
                    codes = fallback.most_probable(wanted, evidence, call.context)
                text = "Exact inference does not fit. This is the best that a search found."
                warn([text], InferenceWarning)
        warn_if_rough(engine, method, ())
        pairs = zip(wanted, codes, strict=True)
        return {variables.names[index]: variables.value(index, code) for index, code in pairs}

    @documented
    def log_evidence(
        self,
        given: Assignment,
        do: Assignment = None,
        *,
        method: str = "auto",
        group: State | None = None,
        **options: Unpack[Options],
    ) -> float:
        """The probability or density of `given`, as a natural log.

        Args:
            {given, do, query.method, group, samples, seed, unseen, threads, strict.time_limit}
            {progress, memory_limit}

        Returns:
            A number, which is -inf if the evidence is impossible.

        Raises:
            {OptionError, evidence.DataError, Unidentified, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> round(net.log_evidence({"smoke": "yes"}), 3)
            -0.693
        """
        self._engine(method)  # to check its name
        with Call(options, given) as call:
            model, evidence = self._asked(given, do, group, None, call)
            return model._log_evidence(evidence, method, call)

    @documented
    def sample(
        self,
        n: int,
        given: Assignment = None,
        do: Assignment = None,
        *,
        method: str = "auto",
        group: State | None = None,
        **options: Unpack[Options],
    ) -> Dataset:
        """Draw `n` random rows from the model, given any evidence.

        If the sampling is exact, a longer sample with the same seed begins with the rows of a
        shorter one.

        With random intercepts, all the rows come from `group`. Without `group`, each row comes from
        a new group.

        Args:
            n: How many rows to draw.
            {given, do, query.method, group, samples, seed, unseen, threads, strict.time_limit}
            {progress, memory_limit}

        Returns:
            A `Dataset` with a column for each node.

        Raises:
            {OptionError, evidence.DataError, ImpossibleEvidence, Unidentified, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> len(net.sample(100, given={"smoke": "yes"}, seed=1))
            100
        """
        count = whole_number("n", n, least=1)
        with Call(options, given) as call:
            self._require_room_for_rows(count, call, "Draw it in parts with different seeds")
            model, evidence = self._asked(given, do, group, self._wanted(None), call)
            drawn = self._dataset(model._draw(count, evidence, method, call), self.types)
        for name in drawn.names:
            if name not in drawn.states and not np.isfinite(drawn.values(name)).all():
                raise TooLarge(
                    f"A draw of {name!r} overflowed, as its mean grows exponentially with parents "
                    "that were drawn far out. Declare it continuous, or transform those parents."
                )
        for name in self._encoding.clock_times:
            variable = self._variables.index[name]
            if variable not in evidence.observed and variable not in evidence.do:
                moved = self._encoding.on_timetable(name, drawn.values(name))
                ends = evidence.ranges.get(variable, (-np.inf, np.inf))
                drawn = drawn._with_columns({name: moved.clip(*ends)})
        if evidence.group is None:
            return drawn
        codes = np.full(count, evidence.group, dtype=np.uint32)
        return drawn._with(groups=Groups(codes, self._encoding.group_labels, None))

    # What a kind of model may do otherwise.

    def _log_evidence(self, evidence: Evidence, method: str, call: Call) -> float:
        engine = self._engine_for(method, evidence)
        found = engine.log_evidence(evidence, call.context)
        warn_if_rough(engine, method, [found])
        return float(found.values)

    def _fallback(self) -> Engine | None:
        """For a query that nothing exact can answer."""
        return None if self._factors is None else FallbackEngine(self._factors)

    def _check_do(self, question: Question, given: Assignment, do: Assignment, call: Call) -> None:
        raise OptionError(f"do needs a causal graph, which a {type(self).__name__} does not have")

    def _with_roots(self, distributions: Mapping[str, Any]) -> "SingleQueries":
        """The model in which these nodes are set at random, if `_check_do` has allowed that."""
        raise NotImplementedError

    def _draw(self, count: int, evidence: Evidence, method: str, call: Call) -> list[Column]:
        engine = self._engine_for(method, evidence)
        columns = engine.sample(count, evidence, call.context)
        if evidence.seen:  # with `do` alone, the draws are exact
            warn_if_rough(engine, method, ())
        return columns

    # The steps that these queries share.

    def _engine_for(self, method: str, evidence: Evidence) -> Engine:
        engine = self._engine(method)
        return engine.for_ranges() if evidence.ranges else engine

    def _asked(
        self,
        given: Assignment,
        do: Assignment,
        group: State | None,
        targets: list[int] | None,
        call: Call,
    ) -> tuple["SingleQueries", Evidence]:
        """As `_evidence`, with the model to ask: another, if some nodes are set at random."""
        settings, random = split_random(do)
        if not random:
            return self, self._evidence(given, do, group, targets, call)
        evidence = self._evidence(given, None, group, targets, call)
        seen = [self._variables.names[index] for index in evidence.seen]
        # What is given weighs the values that were set, so its distribution matters too.
        outcomes = [self._variables.names[index] for index in targets or ()] + seen
        causes = [known_name(name, self._variables.index) for name in (*settings, *random)]
        self._check_do(Question(causes, outcomes), None, do, call)
        told = self._variables.evidence(given, settings, call.skips_unseen)
        return self._with_roots(random), replace(told, group=evidence.group)

    def _evidence(
        self,
        given: Assignment,
        do: Assignment,
        group: State | None,
        targets: list[int] | None,
        call: Call,
    ) -> Evidence:
        """Without `targets`, the question is about the evidence itself."""
        evidence = self._variables.evidence(given, do, call.skips_unseen)
        if evidence.do:
            question = self._question(evidence, targets)
            self._check_do(question, None if targets is None else given, do, call)
        if group is not None:
            evidence.group = StateIndex(self._encoding.group_labels).find(group)
            if evidence.group is None:
                known = listing(self._encoding.group_labels) or "it has none"
                raise OptionError(
                    f"group must be one that the network knows ({known}); got {group!r:.60}"
                )
        return evidence

    def _question(self, evidence: Evidence, targets: list[int] | None) -> Question:
        parts: list[Iterable[int]] = [evidence.do, evidence.seen]
        if targets is not None:
            parts = [
                evidence.do,
                targets,
                evidence.observed,
                [*evidence.likelihoods, *evidence.ranges],
            ]
        return Question(*([self._variables.names[index] for index in part] for part in parts))

    def _require_joint(self, targets: list[int], call: Call) -> None:
        sizes = [len(self._variables.states[index]) for index in targets]
        if any(sizes) and not all(sizes):
            raise OptionError("ask about categorical targets and numeric ones in separate queries")
        job = f"the joint distribution of {len(targets)} targets"
        advice = "Ask for fewer, or for their marginals or most_probable values"
        require_memory(32 * math.prod(sizes), call.context.max_bytes, job=job, advice=advice)
        if any(sizes) and len(sizes) > MAX_PARENTS + 1:
            raise TooLarge(f"{job} passes the limit of {MAX_PARENTS + 1} axes. {advice}.")
