"""In unusual surroundings the command works, or ends with one line."""

import os
import subprocess
import sys

import pytest

import pgmkit as pk
from robustness.test_limits import needs_a_cap


@pytest.fixture
def shell(tmp_path):
    pk.examples.asia().save(tmp_path / "asia.json")
    rows = pk.examples.asia().sample(200).to_pandas()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet")

    def run(line):
        line = line.replace("pgmkit", '"$0" -m pgmkit.cli')
        command = ["sh", "-c", os.fsencode(line), sys.executable]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)

    return run


needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's files")


@needs_linux
@pytest.mark.parametrize(
    "line",
    [
        "pgmkit sample asia.json -n 5 >&-",
        "pgmkit sample asia.json -n 5 >/dev/full",
        "pgmkit --help >/dev/full",
        "pgmkit learn rows.csv -o net.json --encoding undefined",
        pytest.param("ulimit -v 200000; pgmkit learn rows.csv -o net.json", marks=needs_a_cap),
    ],
)
def test_a_failure_takes_one_line(shell, line):
    ended = shell(line)
    assert ended.returncode == 1
    [message] = ended.stderr.splitlines()
    assert message.startswith("Error: ")


@needs_linux
@pytest.mark.parametrize(
    "line",
    [
        "cp rows.parquet caf\udce9.parquet; pgmkit learn caf\udce9.parquet -o caf\udce9.json",
        pytest.param("ulimit -v 500000; pgmkit learn rows.csv -o net.json", marks=needs_a_cap),
        pytest.param("ulimit -v 1500000; pgmkit learn rows.csv -o net.json", marks=needs_a_cap),
    ],
)
def test_it_works(shell, line):
    ended = shell(line)
    assert ended.returncode == 0, ended.stderr
    assert "Saved to" in ended.stdout
