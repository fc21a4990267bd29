"""The partition function, and the queries that need it to normalise their answers."""

import math
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import InferenceWarning, TooLarge
from pgmkit.base.sharing import cached_property
from pgmkit.base.warn import warn
from pgmkit.data.table import Reals, missing_mask
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Batch, Column, Estimate, Evidence, Impossible
from pgmkit.inference.markov import MarkovEngines
from pgmkit.models.markov.undirected import UndirectedModel

_ANNEALING = "annealed_importance_sampling"


@dataclass(frozen=True)
class LogPartition:
    """The natural log of a Markov network's partition function Z.

    Attributes:
        value: ln Z, which `float()` gives too.
        standard_error: Zero if it is exact, and None if the method gives no estimate.
        exact: Whether it was computed, not estimated.
        method: The name of the method that gave it.
        converged: If False, the value is likely to be too low, perhaps by more than its error.

    Examples:
        >>> import pgmkit as pk
        >>> total = pk.MarkovNetwork({"a": [0, 1]}).log_partition()
        >>> round(total.value, 3), total.exact
        (0.693, True)
    """

    value: float
    standard_error: float | None
    exact: bool
    method: str
    converged: bool = True

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        error = f" ± {self.standard_error:.2g}" if self.standard_error else ""
        caution = "" if self.converged else ", which did not converge"
        how = "exact" if self.exact else "estimated"
        return f"<log Z = {self.value:.10g}{error}, {how} by {self.method}{caution}>"


class NormalisedQueries(UndirectedModel):
    _choices: cached_property[MarkovEngines]

    @documented
    def log_partition(self, *, method: str = "auto", **options: Unpack[Options]) -> LogPartition:
        """The log of the normalising constant: exact if that fits, and otherwise an estimate.

        Args:
            {query.method, samples, seed, unseen, threads, strict.time_limit, progress}
            {memory_limit}

        Returns:
            A `LogPartition`, with the value and its standard error.

        Raises:
            ImpossibleEvidence: If the features rule out every row.
            {OptionError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> round(pk.MarkovNetwork({"a": [0, 1], "b": [0, 1]}).log_partition().value, 3)
            1.386
        """
        with Call(options) as call:
            return self._log_partition(method, call)

    def _log_evidence(self, evidence: Evidence, method: str, call: Call) -> float:
        total, part = self._log_partition(method, call), self._log_total(evidence, method, call)
        errors = np.array(part.standard_error or 0.0)
        _warn_if_estimated(total, Estimate(errors, errors, part.converged), method)
        found = part.value - total.value
        return found if evidence.likelihoods else min(found, 0.0)

    def _log_likelihood(self, batch: Batch, method: str, call: Call) -> Reals:
        total = self._log_partition(method, call)
        logs = np.empty(batch.count)
        partial = incomplete_rows(batch.columns, batch.count)
        if not partial.all():
            logs = self._choices.field.weigh_rows(batch.columns, batch.count, None, call.context)
        found = Estimate(logs)
        if partial.any():
            is_usual = total.exact or method != "auto"
            engine = self._engine(method) if is_usual else self._choices.fallback()
            found = engine.log_likelihood(batch.take(partial), call.context)
            logs[partial] = found.values
        _warn_if_estimated(total, found, method)
        return np.minimum(logs - total.value, 0.0)

    @cached_property
    def _partitions(self) -> dict[tuple[object, ...], LogPartition]:
        return {}

    def _log_partition(self, method: str, call: Call) -> LogPartition:
        self._engine(method)  # to check its name
        key = method, call.context.seed, call.context.samples, call.context.max_bytes
        if key not in self._partitions:
            self._partitions[key] = self._log_total(Evidence(), method, call)
        if self._partitions[key].value == -math.inf:
            raise Impossible
        return self._partitions[key]

    def _log_total(self, evidence: Evidence, method: str, call: Call) -> LogPartition:
        engine = self._engine(method)
        try:
            found = engine.log_evidence(evidence, call.context)
        except TooLarge:
            if method != "auto":
                raise
            engine = self._choices.fallback()
            found = engine.log_evidence(evidence, call.context)
        error = None if found.standard_error is None else float(found.standard_error)
        name = _ANNEALING if engine.method == "gibbs" else found.method or engine.method
        error = 0.0 if engine.exact else error
        return LogPartition(float(found.values), error, engine.exact, name, found.converged)


def incomplete_rows(columns: list[Column | None], count: int) -> NDArray[np.bool_]:
    partial = np.zeros(count, bool)
    for column in columns:
        if (missing := True if column is None else missing_mask(column)) is not None:
            partial |= missing
    return partial


def _warn_if_estimated(total: LogPartition, parts: Estimate, method: str) -> None:
    converged = total.converged and parts.converged
    if total.exact or (converged and method != "auto"):
        return
    text = f"This is an estimate, as the partition function is found by {total.method!r}"
    if total.standard_error is not None:
        worst = 0.0 if parts.standard_error is None else float(np.max(parts.standard_error))
        text += f", with a standard error of up to {math.hypot(total.standard_error, worst):.2g}"
    if converged:
        text += ". Raise samples= to improve it, or name the method= to accept it."
    else:
        text += ". It did not converge, so it may be further out than that. Raise samples=."
    warn([text], InferenceWarning)
