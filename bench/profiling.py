"""Where a long call spends its time, by Linux's perf."""

import os
import re
import signal
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DELAY_SECONDS = 0.5  # so that quick calls are left alone


@contextmanager
def sampled(shares: Counter[str]) -> Iterator[None]:
    """Samples this process and its children, and adds each part's share of 10,000."""
    started: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/data"

        def record() -> None:
            children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
            pids = ",".join([str(os.getpid()), *children])
            command = ["perf", "record", "-q", "-N", "-F", "49", "-p", pids, "-o", data]
            started.append(subprocess.Popen(command))

        timer = threading.Timer(_DELAY_SECONDS, record)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            for perf in started:
                perf.send_signal(signal.SIGINT)
                perf.wait()
                report = ["perf", "report", "-q", "-t", "\t", "-s", "dso,sym", "-i", data]
                text = subprocess.run(report, capture_output=True, text=True).stdout
                for share, library, symbol in re.findall(
                    r"([\d.]+)%\s*\t(\S+)\s*\t\[.\] (.*)", text
                ):
                    shares[_part(library, symbol.strip())] += round(100 * float(share))


def _part(library: str, symbol: str) -> str:
    """A class or function of the core, or another library as a whole."""
    if not library.startswith("_core."):
        return "NumPy" if "_multiarray" in library else re.split(r"[-.]", library)[0].strip("[]")
    names = re.sub(r"\(anonymous namespace\)::|^.*?pgmkit::", "", symbol)
    names = re.split(r"[<(]", names)[0]
    return re.sub(r"(::[A-Z]\w*)::.*", r"\1", names)
