"""The queries of a dynamic network."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import ImpossibleEvidence, OptionError, Unidentified
from pgmkit.base.memory import require_memory
from pgmkit.base.options import one_of, whole_number
from pgmkit.base.sharing import cached_property
from pgmkit.base.wording import listing
from pgmkit.data import Source, State
from pgmkit.data.sequences import Sequences
from pgmkit.data.table import Reals
from pgmkit.data.time_grid import Whole
from pgmkit.formats.json_dynamic import DynamicContents
from pgmkit.graph.names import Names, known_name
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.dynamic.choice import infer, warn_if_sampled
from pgmkit.inference.dynamic.template import Template
from pgmkit.inference.dynamic.unrolled import Marginals, Unrolled
from pgmkit.inference.variables import Assignment, Variables
from pgmkit.models.dynamic.evidence import Reader, extended
from pgmkit.models.dynamic.forecast import Forecast

MODES = ("smooth", "filter", "predict")

_BYTES_PER_CELL = 200  # its values, marginals and factor, for a family of a few parents
_MIN_HISTORY_DRAWN, _HISTORY_PER_STEP_DRAWN = 24, 3


class SequenceQueries:
    _contents: DynamicContents
    _template: Template

    @property
    def types(self) -> dict[str, str]:
        """Each variable's type: "categorical", "ordinal", "continuous" or "count"."""
        return self._contents.encoding.typed(
            {n: own.type for n, own in self._template.usual.items()}
        )

    @property
    def states(self) -> dict[str, tuple[State, ...]]:
        """The states of the variables that have them."""
        return {name: own.states for name, own in self._template.usual.items() if own.states}

    @documented
    def forecast(
        self,
        history: Source,
        steps: int,
        *,
        given: Assignment = None,
        do: Assignment = None,
        time: str | None = None,
        sequence: str | None = None,
        method: str = "auto",
        **options: Unpack[Options],
    ) -> Forecast:
        """The distribution of each series at the steps after the history.

        Args:
            history: The rows so far, of one sequence or several. They may have missing values.
            steps: How many steps ahead to go.
            given: What will be observed, by series: one value for every step, or a list that
                starts with the next step and has None where nothing is known.
            do: The values that interventions will set, in the same form as `given`.
            {query.time, query.sequence, dynamic.method, dynamic.samples, seed, unseen, threads}
            {strict.time_limit, progress, memory_limit}

        Returns:
            A `Forecast`, with means, quantiles and the probabilities of states.

        Raises:
            {OptionError, DataError, ImpossibleEvidence, Unidentified, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> history = {"door": ["open", "shut"] * 40}
            >>> net = pk.learn_dynamic(history, lags=1)
            >>> net.forecast(history, 2).probabilities["door"].round(1).tolist()
            [[1.0, 0.0], [0.0, 1.0]]
        """
        steps = whole_number("steps", steps, least=1)
        with Call(options) as call:
            reader = self._reader(call)
            sequences = reader.sequences(history, time, sequence)
            self._require_room(len(sequences.data) + steps * len(sequences.starts), call)
            told, fixed = reader.future("given", given, steps), reader.future("do", do, steps)
            self._require_directions(fixed)
            past = Unrolled.over(self._template, sequences)
            unrolled, future = extended(past, sequences, told, fixed)
            mode = "filter" if np.isnan(told).all() else "smooth"
            wanted = future.ravel().tolist()
            found = infer(
                unrolled, mode, method, call.context, quantiles_of=wanted, least_lag=steps
            )
            _require_possible(found, unrolled.complete_logs())
        warn_if_sampled(found, "particles")  # a Forecast says itself that it is an estimate
        return self._forecast(found, unrolled, future, past, sequences)

    @documented
    def marginals(
        self,
        rows: Source,
        *,
        mode: str = "smooth",
        targets: Names | None = None,
        time: str | None = None,
        sequence: str | None = None,
        method: str = "auto",
        **options: Unpack[Options],
    ) -> dict[str, Reals]:
        """Each variable's distribution in each row, given the observed cells of its sequence.

        Args:
            {rows}
            mode: "smooth" uses the whole sequence, "filter" the rows up to and including each one,
                and "predict" only the earlier rows.
            targets: The variables that are wanted: one name or several. By default, all.
            {query.time, query.sequence, dynamic.method, dynamic.samples, seed, unseen, threads}
            {strict.time_limit, progress, memory_limit}

        Returns:
            A dict with an array of rows by states for each variable. A number has two columns, its
            mean and sd.

        Raises:
            {OptionError, DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1)
            >>> net.marginals({"door": [None, "open"]})["door"].round(1).tolist()
            [[0.0, 1.0], [1.0, 0.0]]
        """
        names = list(self.types)
        if targets is not None:
            names = [self._template.names[v] for v in self._variables.targets(targets)]
        with Call(options) as call:
            sequences = self._reader(call).sequences(rows, time, sequence)
            return self._marginals(sequences, one_of("mode", mode, MODES), names, method, call)

    @documented
    def predict(
        self,
        rows: Source,
        target: str,
        *,
        time: str | None = None,
        sequence: str | None = None,
        method: str = "auto",
        **options: Unpack[Options],
    ) -> NDArray[np.generic]:
        """Predict a series one step ahead: in each row, from the earlier rows alone.

        Args:
            {rows}
            target: The name of a series.
            {query.time, query.sequence, dynamic.method, dynamic.samples, seed, unseen, threads}
            {strict.time_limit, progress, memory_limit}

        Returns:
            An array of each row's most probable state, or for a number its mean.

        Raises:
            {OptionError, DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1)
            >>> net.predict({"door": ["shut", "shut", "open"]}, "door")[1:].tolist()
            ['open', 'open']
        """
        if known_name(target, self.types) in self._contents.static:
            raise OptionError(
                f"{target!r} is static. To infer it, leave it out and ask for marginals"
            )
        found = self.marginals(
            rows,
            mode="predict",
            targets=target,
            time=time,
            sequence=sequence,
            method=method,
            **options,
        )[target]
        if target in self.states:
            return self._variables.values(self._template.index[target], found.argmax(axis=1))
        return found[:, 0].copy()

    @documented
    def log_likelihood(
        self,
        rows: Source,
        *,
        time: str | None = None,
        sequence: str | None = None,
        method: str = "auto",
        **options: Unpack[Options],
    ) -> Reals:
        """The log-probability or log-density of each row, given the earlier rows of its sequence.

        Missing values are summed out. The sum over a sequence is its log-likelihood.

        Args:
            {rows, query.time, query.sequence, dynamic.method, dynamic.samples, seed, unseen}
            {threads, strict.time_limit, progress, memory_limit}

        Returns:
            An array with a value for each row: -inf for an impossible one.

        Raises:
            {OptionError, DataError, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.learn_dynamic({"door": ["open", "shut"] * 40}, lags=1)
            >>> round(float(net.log_likelihood({"door": ["open", "shut", "open"]}).sum()), 1)
            -0.7
        """
        with Call(options) as call:
            sequences = self._reader(call).sequences(rows, time, sequence)
            return self._log_likelihood(sequences, method, call)

    def _log_likelihood(self, sequences: Sequences, method: str, call: Call) -> Reals:
        self._require_room(len(sequences.data), call)
        unrolled = Unrolled.over(self._template, sequences)
        nothing = np.zeros(unrolled.values.shape, np.bool_)
        found = infer(unrolled, "likelihood", method, call.context, wanted=nothing)
        warn_if_sampled(found, method)
        logs: Reals = (found.logs + unrolled.complete_logs())[sequences.rows]
        return logs

    def _marginals(
        self, sequences: Sequences, mode: str, names: list[str], method: str, call: Call
    ) -> dict[str, Reals]:
        self._require_room(len(sequences.data) * (1 + (mode == "predict")), call)
        unrolled, rows = Unrolled.over(self._template, sequences), sequences.rows
        if mode == "predict":
            unrolled, rows = unrolled.with_predictions(), 2 * rows
        wanted = np.zeros(unrolled.values.shape, np.bool_)
        wanted[:: 1 + (mode == "predict"), [self._template.index[name] for name in names]] = True
        task = "smooth" if mode == "smooth" else "filter"
        found = infer(unrolled, task, method, call.context, wanted=wanted)
        can_rule_out = any(node._has_zeros for node in self._template.nodes)
        _require_possible(found, unrolled.complete_logs() if can_rule_out else 0)
        warn_if_sampled(found, method)
        # Only the last row of a particle smoother has seen all that bears on a static variable.
        lasts = np.append(sequences.starts[1:], len(sequences.data)) - 1
        static = self._contents.static if mode == "smooth" else ()
        return {
            name: found.of(
                unrolled, name, lasts[sequences.numbers[rows]] if name in static else rows
            )
            for name in names
        }

    def _forecast(
        self, found: Marginals, unrolled: Unrolled, future: Whole, past: Unrolled, of: Sequences
    ) -> Forecast:
        template, steps = self._template, future.shape[1]
        rows = future if len(future) > 1 else future[0]
        series = [name for name in template.usual if name not in template.static]
        scales = {name: self._variables.scale(template.index[name]) for name in series}
        end = np.append(of.starts, len(past.values))[1]
        last = past.values[:end][-max(_MIN_HISTORY_DRAWN, _HISTORY_PER_STEP_DRAWN * steps) :]
        fields: dict[str, dict[str, Any]] = {
            key: {} for key in ("mean", "sd", "probabilities", "states", "_draws", "_history")
        }
        for name, scale in scales.items():
            own, variable = found.of(unrolled, name, rows), template.index[name]
            if not scale.states:
                fields["mean"][name], fields["sd"][name] = own[..., 0].copy(), own[..., 1].copy()
                fields["_history"][name] = last[:, variable].copy()
                if found.quantiles:
                    fields["_draws"][name] = found.quantiles_of(
                        rows * len(template.names) + variable
                    )
                continue
            fields["probabilities"][name], fields["states"][name] = own, scale.states
            if scale.has_numbers:
                fields["mean"][name] = mean = own @ scale.positions()
                squares = (scale.positions() - mean[..., None]) ** 2
                fields["sd"][name] = np.sqrt((own * squares).sum(axis=-1))
        return Forecast(
            sequences=of.labels if len(future) > 1 else (),
            steps=steps,
            exact=found.exact,
            method=found.method,
            _scales=scales,
            **fields,
        )

    @cached_property
    def _variables(self) -> Variables:
        template, encoding = self._template, self._contents.encoding
        variables = Variables(template.names, self.types, self.states, encoding)
        variables.index = {name: template.index[name] for name in template.usual}
        return variables

    def _reader(self, call: Call) -> Reader:
        return Reader(self._contents, self._template, self.types, call.skips_unseen, call.context)

    def _require_room(self, steps: int, call: Call) -> None:
        template = self._template
        require_memory(
            steps * (_BYTES_PER_CELL * len(template.names) + 16 * template.offsets[-1]),
            call.context.max_bytes,
            job=f"inference over {steps:,} steps",
            advice="Take fewer steps or sequences",
        )

    def _require_directions(self, do: Reals) -> None:
        names = {self._template.names[v] for v in np.flatnonzero(~np.isnan(do).all(axis=0))}
        if open_ := [edge for edge in self._contents.undecided if len(names & set(edge)) == 1]:
            raise Unidentified(
                "What setting it does depends on directions within a step that the data left "
                f"undecided: {listing(open_, show=' - '.join)}. Learn the network with "
                "Knowledge(tiers=...) to decide them.",
                open_,
            )


def _require_possible(found: Marginals, other_logs: Reals | float) -> None:
    if np.isneginf(found.logs + other_logs).any():
        how = "has probability zero" if found.exact else "ruled out every particle"
        raise ImpossibleEvidence(
            f"The evidence {how}. Correct it, or fit the network with a prior, so that it rules "
            "nothing out. log_likelihood shows the rows."
        )
