"""Extensions, compression, and saves that fail."""

import errno
import gzip
import os

import pytest

from models.bayesian.random_models import assert_same
from pgmkit.base.errors import FormatError, TooLarge
from pgmkit.examples import asia, random_network
from pgmkit.models.loading import load


@pytest.mark.parametrize("name", ["a.json", "A.JSON", "a.b.Json.GZ", "x" * 250 + ".json"], ids=len)
def test_the_extension_picks_the_format(tmp_path, name):
    asia().save(tmp_path / name)
    assert_same(load(str(tmp_path / name)), asia())
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("name", ["a.pickle", "a", "a.gz", "a.csv"])
def test_other_extensions_are_refused(tmp_path, name):
    with pytest.raises(FormatError, match=r"end in \.json"):
        asia().save(tmp_path / name)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    asia().save(tmp_path / "a.json")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        random_network(3).save(tmp_path / "a.json")
    assert os.listdir(tmp_path) == ["a.json"]
    assert_same(load(tmp_path / "a.json"), asia())


def test_saving_again_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real.json").touch(mode=0o600)
    (tmp_path / "link.json").symlink_to("real.json")
    asia().save(tmp_path / "link.json")
    assert_same(load(tmp_path / "real.json"), asia())
    assert (tmp_path / "real.json").stat().st_mode & 0o777 == 0o600


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/a\.json"):
        asia().save(tmp_path / "absent" / "a.json")
    (tmp_path / "folder.json").mkdir()
    with pytest.raises(IsADirectoryError, match=r"folder\.json"):
        asia().save(tmp_path / "folder.json")


def test_damaged_gzip(tmp_path):
    path = tmp_path / "a.json.gz"
    asia().save(path)
    whole = path.read_bytes()
    for damaged in (whole[:-9], whole[:30] + b"\0\0\0" + whole[33:]):
        path.write_bytes(damaged)
        with pytest.raises(FormatError, match="compressed data is damaged"):
            load(path)


def test_a_small_gzip_file_cannot_take_all_memory(tmp_path):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * 1_000_000) * 5000)
    with pytest.raises(TooLarge):
        load(tmp_path / "a.json.gz", memory_limit=1e8)
