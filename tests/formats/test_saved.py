"""Every later version must open the files that were saved here, whole. Never edit or remake one."""

import json
import re

import pytest

import pgmkit as pk
from formats.saved import FILES, FOLDER, answers, answers_file, is_cache
from pgmkit.distributions.kinds import KINDS as NODE_KINDS
from pgmkit.formats.files import _READERS
from pgmkit.models.loading import _KINDS as MODEL_KINDS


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


def filled_fields(value):
    """The pairs of a key and its value, at any depth, but for those that are null or empty."""
    if isinstance(value, dict):
        yield from ((key, item) for key, item in value.items() if item not in (None, [], {}))
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from filled_fields(item)


SAVED_FIELDS = list(
    filled_fields([json.loads(path.read_bytes()) for path in FILES if path.suffix == ".json"])
)


def test_every_kind_of_model_node_and_prior_has_a_saved_file():
    saved = {value for key, value in SAVED_FIELDS if key == "kind"}
    assert {*MODEL_KINDS, *NODE_KINDS, "copula", *pk.priors.BY_NAME} - saved == set()


def test_every_field_of_the_specification_has_a_saved_file():
    page = (FOLDER.parents[1] / "docs/model-format.md").read_text(encoding="utf-8")
    tables = "".join(re.findall(r"^\| field.*\n(?:\|.*\n)+", page, re.MULTILINE))
    first_cells = "".join(re.findall(r"^\| `[^|]*", tables, re.MULTILINE))
    specified = set(re.findall(r"`(\w+)`", first_cells))
    assert {"version", "tiers", "leak"} <= specified
    assert specified - {key for key, _ in SAVED_FIELDS} == set()


def test_every_other_format_has_a_saved_file():
    other_names = {".bifxml", ".xml", ".oobn", ".dnet"}
    assert _READERS.keys() - other_names <= {path.suffix for path in FILES}
