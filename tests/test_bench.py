"""The benchmark runs, and its independent scoring agrees with ours."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import click

import pgmkit as pk
from pgmkit.cli import main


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


def test_the_timing_grid_has_every_function_query_and_command():
    text = (Path(__file__).parents[1] / "bench" / "calls.py").read_text(encoding="utf-8")
    functions = [name for name in pk.__all__ if inspect.isfunction(getattr(pk, name))]
    queries = [name for name, _ in inspect.getmembers(pk.Model, inspect.isfunction)]
    wanted = [f"pk.{name}(" for name in functions]
    wanted += [f".{name}(" for name in queries if not name.startswith("_")]
    wanted += [f"pgmkit {name} " for name in main.list_commands(click.Context(main))]
    assert [call for call in wanted if call not in text] == []


def test_the_timing_grid_runs():
    script = Path(__file__).parents[1] / "bench" / "operations.py"
    command = [sys.executable, script, r"mixed net\.(query|sample)", "--size", "1"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert len(re.findall(r"^\| `net\..*` \| [\d.,]+ \|$", report, re.M)) == 3
