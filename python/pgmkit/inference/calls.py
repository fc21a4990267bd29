"""What the calls of all queries share: their options, errors and warnings."""

from collections.abc import Iterable, Iterator
from typing import Any, Self, TypedDict

import numpy as np

from pgmkit.base.context import Clock, Context, OutOfTime
from pgmkit.base.errors import (
    ImpossibleEvidence,
    InferenceWarning,
    Interrupted,
    OptionError,
    TooLarge,
)
from pgmkit.base.options import checked_seed, thread_count, whole_number
from pgmkit.base.progress import ProgressOption, listener_for
from pgmkit.base.warn import warn
from pgmkit.base.wording import counted, listing
from pgmkit.inference.engine import Engine, Estimate, Impossible


class Options(TypedDict, total=False):
    """The options that every query takes, besides `method`."""

    samples: int | None
    """For a sampler; for each row, in a batch."""
    seed: int
    unseen: str
    """What a state that the model does not know is: an "error", or "missing"."""
    threads: int | None
    time_limit: float | None
    progress: ProgressOption
    memory_limit: float | None


class Call:
    """Checks the options. As a context, it words what ends a query early."""

    __slots__ = ("_given", "context", "skips_unseen")

    def __init__(self, options: Options, given: Any = None) -> None:
        if options and (unknown := options.keys() - Options.__optional_keys__):
            raise TypeError(
                f"there is no option {listing(sorted(unknown))}; the options of every query are "
                f"'method', {listing(Options.__annotations__)}"
            )
        unseen, samples = options.get("unseen", "error"), options.get("samples")
        if unseen not in ("error", "missing"):
            raise OptionError(f"unseen must be 'error' or 'missing'; got {unseen!r:.60}")
        self.skips_unseen, self._given = unseen == "missing", given
        self.context = Context(
            thread_count(options.get("threads")),
            options.get("memory_limit"),
            checked_seed(options["seed"]) if "seed" in options else 0,
            None if samples is None else whole_number("samples", samples, least=1),
            Clock(options.get("time_limit")),
            listener_for(options.get("progress")),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.context.__exit__()
        if kind is OutOfTime:  # part of an answer is of no use
            raise TooLarge(
                "Inference did not end within time_limit. Raise it, pass fewer rows, or choose an "
                "approximate method= with few samples=."
            ) from None
        if isinstance(error, KeyboardInterrupt):  # the result of a fit inside it is no answer
            raise Interrupted(None) from None
        if isinstance(error, Impossible):
            raise ImpossibleEvidence(self._about(error)) from None

    def _about(self, error: Impossible) -> str:
        advice = "Correct it, or fit the model with a prior, so that it rules nothing out."
        if self._given is None and len(error.rows):
            rows = listing(error.rows, show=lambda row: f"{row + 1:,}")
            return (
                f"The evidence has probability zero in {counted(len(error.rows), 'row')}, counting "
                f"from 1: row{'s' * (len(error.rows) > 1)} {rows}. {advice}"
            )
        told = () if self._given is None else self._given.items()
        pairs = listing(told, show=lambda pair: f"{pair[0]} = {pair[1]!r}")
        return f"The evidence has probability zero: {pairs or 'the model allows nothing'}. {advice}"


def in_turn(options: Options) -> Iterator[Options]:
    """The options for each of several queries that share one time limit."""
    clock = Clock(options.get("time_limit"))
    while True:
        yield options | {"time_limit": clock.seconds_left}


def warn_of_fallback(method: str) -> None:
    text = f"Exact inference does not fit, so this is an approximation by {method!r}."
    warn([text], InferenceWarning)


def warn_if_rough(engine: Engine, method: str, estimates: Iterable[Estimate]) -> None:
    """Plain values cannot say that they are approximate, so a warning does, if nobody asked."""
    estimates = list(estimates)
    if engine.exact or (all(found.exact for found in estimates) and engine.warns_itself):
        return
    used = next((found.method for found in estimates if found.method), engine.method)
    errors = [found.standard_error for found in estimates if found.standard_error is not None]
    worst = max((float(np.nanmax(error, initial=0)) for error in errors), default=None)
    if not all(found.converged for found in estimates):
        text = f"{used!r} did not converge: do not rely on the result. Try another method."
    elif method == "auto" and worst != 0:  # without any error, nothing had to be drawn
        size = "" if worst is None else f", with a standard error of up to {worst:.2g}"
        text = (
            f"No exact method applies, so this is an estimate by {used!r}{size}. "
            "Raise samples= to improve it, or name the method= to accept it."
        )
    else:
        return
    warn([text], InferenceWarning)
