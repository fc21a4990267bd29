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


def test_on_a_mixed_table():
    script = Path(__file__).parents[1] / "bench" / "mixed.py"
    command = [sys.executable, script, "clg8:300", "--only", "pgmkit CLG"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "| clg, 8 x 300 | pgmkit CLG |" in report


def test_the_page_gets_the_output_of_its_commands(tmp_path):
    def block(command, output):
        return f"```sh\n{command}\n```\n\n<!-- measured -->\n\n{output}\n\n<!-- end -->\n\nProse.\n"

    def regenerate(*only):
        script = Path(__file__).parents[1] / "bench" / "page.py"
        command = [sys.executable, script, "--data", tmp_path, "--page", page, *only]
        return subprocess.run(command, capture_output=True).returncode

    page, good, bad = tmp_path / "page.md", "-c 'print(6 * 7)'", "-c 'print(1); exit(1)'"
    page.write_text(block(good, "old") + block(bad, "old"))
    assert regenerate("--only", "6 * 7") == 0
    assert page.read_text() == block(good, "42") + block(bad, "old")
    assert regenerate() == 1
    assert page.read_text() == block(good, "42") + block(bad, "old")
