"""Settings and fixtures for the whole suite."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# A shell's background jobs ignore Ctrl-C, and the tests of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference values; tests that need it skip without it."""
    folder = Path(os.environ.get("PGMKIT_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the public data sets are not here; set PGMKIT_SHARED to their folder")
    return folder


@pytest.fixture(params=["generated", "public"])
def from_r(request):
    """A folder of tables and of R's answers on them. See from_r/generate.R."""
    if request.param == "public":
        return request.getfixturevalue("shared")
    return Path(__file__).parent / "from_r"
