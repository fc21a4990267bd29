"""A short, seeded run of the fuzzer."""

import shlex
import warnings

from click.testing import CliRunner

import pgmkit as pk
from pgmkit.cli import main
from pgmkit.data.labelled_files import READERS
from robustness import fuzz
from robustness.fuzz import COMMANDS, attempt, targets


def test_only_our_own_errors_come_out(tmp_path):
    faults = []
    for name, target in targets(tmp_path).items():
        # Each file of Stata, SPSS or SAS costs a new process.
        for seed in range(1 if name.endswith(tuple(READERS)) else 10):
            try:
                attempt(target, seed)
            except Exception as error:
                faults.append((name, seed, error))
    assert faults == []


def test_the_inputs_work_before_they_are_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(fuzz, "mutate", lambda random, content: content)
    monkeypatch.setitem(fuzz.LIMITS, "time_limit", None)
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("ignore", pk.DataWarning)
    warnings.simplefilter("ignore", pk.InferenceWarning)
    for name, target in targets(tmp_path).items():
        if name in COMMANDS:
            result = CliRunner().invoke(main, shlex.split(COMMANDS[name]))
            assert result.exit_code == 0, (name, result.output)
        else:
            target(None)
