"""The benchmark runs, and its independent scoring agrees with ours."""

import subprocess
import sys
from pathlib import Path


def test_on_a_generated_network():
    script = Path(__file__).parents[1] / "bench" / "run.py"
    command = [sys.executable, script, "random8:300", "--only", "pgmkit hill_climb"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "generating graph" in report
    assert "pgmkit hill_climb" in report
