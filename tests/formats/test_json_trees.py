"""Trees in our own format, and as tables in the others."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import pgmkit as pk
from formats.mutations import assert_refused_or_usable, mutations

SAVED = Path(__file__).with_name("version-1-trees.json")


def test_the_first_version_opens_and_is_written_back(tmp_path):
    network = pk.load(SAVED)
    assert network.table("wet")[..., 1].tolist() == [[0.125, 0.125, 0.75], [0.6875, 0.6875, 0.75]]
    network.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == SAVED.read_text().replace(
        '"version": 1', '"version": 2'
    )


@pytest.mark.parametrize("extension", ["bif", "xmlbif", "net", "xdsl"])
def test_other_formats_get_tables(tmp_path, extension):
    network = pk.load(SAVED)
    network.save(tmp_path / f"model.{extension}")
    assert np.array_equal(
        pk.load(tmp_path / f"model.{extension}").table("wet"), network.table("wet")
    )


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("[[1, 2], null, [1, 2], null, null]", "settled by those above"),
        ("[[1, 2], [1, 0], null, null, null]", "settled by those above"),
        ("[[1, 3], null, [0, 1], null, null]", "positions of a parent"),
        ("[null, [1, 2], [0, 1], null, null]", "do not make one tree"),
        ("[[1, 2], [0, 1], null, null, null]", "does not follow"),
        ("[]", "a null for each leaf"),
    ],
)
def test_damaged_tests(tmp_path, tests, message):
    path = tmp_path / "model.json"
    path.write_text(SAVED.read_text().replace("[[1, 2], null, [0, 1], null, null]", tests))
    with pytest.raises(pk.FormatError, match=message):
        pk.load(path)


@given(text=mutations(SAVED.read_text()))
def test_any_damage_is_refused_or_harmless(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "damaged-trees.json"
    path.write_text(text)
    assert_refused_or_usable(path)
