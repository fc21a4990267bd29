"""Every later version must open the files that were saved here, whole. Never edit or remake one."""

import json

import pytest

import pgmkit as pk
from formats.saved import FILES, answers, answers_file, is_cache


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_it_gives_the_answers_that_it_gave(path):
    assert answers_file(path).exists(), "record its answers: cd tests && python -m formats.saved"
    stored = json.loads(answers_file(path).read_text())
    found = answers(path, stored["rows"])
    assert found["nodes"] == stored["nodes"]
    assert found["numbers"] == pytest.approx(stored["numbers"], rel=1e-7)


@pytest.mark.parametrize("path", [p for p in FILES if p.suffix == ".json"], ids=lambda p: p.name)
def test_saving_it_again_loses_no_field(path, tmp_path):
    (pk.ScoreCache.load if is_cache(path) else pk.load)(path).save(tmp_path / "again.json")
    again, first = (json.loads(file.read_bytes()) for file in (tmp_path / "again.json", path))
    assert again | {"version": first["version"]} == first
