"""A short, seeded run of the fuzzer."""

import shlex

import pytest
from click.testing import CliRunner

from pgmkit.cli import main
from robustness.fuzz import COMMANDS, attempt, targets


def test_only_our_own_errors_come_out(tmp_path):
    faults = []
    for name, target in targets(tmp_path).items():
        for seed in range(10):
            try:
                attempt(target, seed)
            except Exception as error:
                faults.append((name, seed, error))
    assert faults == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_commands_work_before_they_are_damaged(tmp_path, monkeypatch, name):
    targets(tmp_path)
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, shlex.split(COMMANDS[name]))
    assert result.exit_code == 0, result.output
