"""Fixtures for the tests of model files."""

import pytest


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """A folder that all of a Hypothesis test's examples may share."""
    return tmp_path_factory.mktemp("scratch")
