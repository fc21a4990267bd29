"""Fixtures for the tests of reading tables."""

import pytest


@pytest.fixture(scope="session")
def decoded():
    """A Dataset's columns as lists, after checking the promises that native code relies on."""

    def decode(dataset):
        columns = {}
        for name in dataset.names:
            codes, states = dataset.codes(name), dataset.states[name]
            assert codes.dtype == ("uint8" if len(states) <= 255 else "uint16")
            assert codes.flags.c_contiguous
            assert not codes.flags.writeable
            assert len({type(state) for state in states}) == 1
            assert type(states[0]) in (str, int, bool, float)
            columns[name] = [states[code] for code in codes.tolist()]
        return columns

    return decode


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Save text or bytes as a file, and return its path."""
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
