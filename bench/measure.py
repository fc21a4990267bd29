"""Times one contender on one table, in a fresh process so that its memory is its own."""

import contextlib
import importlib
import multiprocessing
import os
import re
import signal
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from contenders import CONTENDERS, RIVALS, Attempt

_REPEAT_BELOW_SECONDS = 2


@dataclass(frozen=True)
class Measurement:
    attempt: Attempt
    """The fastest of the attempts."""
    peak_bytes: int | None
    """Resident memory above that with the frame loaded. Only on Linux, and not for R."""


def measure(name: str, frame: Any, timeout: float, repeats: int = 3) -> Measurement | None:
    """None if the first attempt does not end in time."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(name, frame, repeats, theirs))
    process.start()
    theirs.close()
    group = ours.recv()
    try:
        if not ours.poll(timeout):
            return None
        ours.recv()
        measurement: Measurement = ours.recv()
        return measurement
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
        process.join()


def speed_ratio(name: str, results: dict[str, Measurement | None]) -> float | None:
    """The time of the fastest rival over this contender's."""
    ours = results[name]
    rivals = [result for rival in RIVALS.get(name, ()) if (result := results.get(rival))]
    if ours is None or not rivals:
        return None
    return min(rival.attempt.seconds for rival in rivals) / ours.attempt.seconds


def _serve(name: str, frame: Any, repeats: int, parent: Connection) -> None:
    os.setpgid(0, 0)  # so that a timeout ends R as well
    contender = CONTENDERS[name]
    tracks_memory = contender.module is not None and Path("/proc/self/clear_refs").exists()
    if contender.module is not None:
        importlib.import_module(contender.module)
    if tracks_memory:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak_bytes() if tracks_memory else 0
    parent.send(os.getpid())
    attempts = [contender.learn(frame)]
    peak = _peak_bytes() - before if tracks_memory else None
    parent.send("finished once")
    if attempts[0].seconds < _REPEAT_BELOW_SECONDS:
        attempts += [contender.learn(frame) for _ in range(repeats - 1)]
    parent.send(Measurement(min(attempts, key=lambda attempt: attempt.seconds), peak))


def _peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
