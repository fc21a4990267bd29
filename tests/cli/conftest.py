"""Running the command in a folder that holds the example table."""

import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from pgmkit.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[2] / "examples/asia.csv", tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
