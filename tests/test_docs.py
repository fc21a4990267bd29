"""The examples in the manual and in docstrings run."""

import doctest
import importlib.util
import pkgutil
import re
import shlex
import shutil
import warnings
from pathlib import Path

import pytest
from click.testing import CliRunner

import pgmkit
from pgmkit.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES += sorted(ROOT.glob("bench/*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_page(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    text, shortened = re.subn(r"^REPLICATES = \d+$", "REPLICATES = 2", text, flags=re.MULTILINE)
    if shortened:
        warnings.filterwarnings("ignore", "The intervals are only the range of the replicates")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in re.findall(
            r"^(?:uv run )?pgmkit (.*)", code.replace("\\\n", " "), re.MULTILINE
        ):
            result = CliRunner().invoke(main, shlex.split(line, comments=True))
            assert result.exit_code == 0, (line, result.output)


def test_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = pkgutil.walk_packages(pgmkit.__path__, "pgmkit.")
    names = [module.name for module in found if not re.search(r"\._", module.name)]
    if not all(map(importlib.util.find_spec, ["pgmpy", "pyagrum"])):
        names.remove("pgmkit.models.bayesian.conversions")
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
