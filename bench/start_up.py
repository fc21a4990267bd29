"""How long a new Python takes to import pgmkit, and to use it first, beside NumPy."""

import subprocess
import sys

STATEMENTS = ["import numpy", "import pgmkit", "from pgmkit import learn", "from pgmkit import *"]


def seconds(statement: str) -> float:
    code = f"from time import perf_counter as now; start = now(); {statement}; print(now() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(7))


if __name__ == "__main__":
    times = [seconds(statement) for statement in STATEMENTS]
    print("| statement | ms | time / NumPy's |\n|---|--:|--:|")
    for statement, taken in zip(STATEMENTS, times, strict=True):
        print(f"| `{statement}` | {1000 * taken:.0f} | {taken / times[0]:.2f} |")
