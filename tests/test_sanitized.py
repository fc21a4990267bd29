"""The tests that run under the sanitizers are listed for every folder of the core."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_folder_of_the_core_has_tests_that_exist():
    lines = (ROOT / ".ci/sanitized").read_text(encoding="utf-8").splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    folders = {file.parent.relative_to(ROOT / "cpp") for file in ROOT.glob("cpp/**/*.cpp")}
    assert {Path(folder) for folder, *_ in rows} == folders
    assert [t for _, *tests in rows for t in tests if not (ROOT / "tests" / t).exists()] == []
