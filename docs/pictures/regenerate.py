"""Redraw the pictures in this folder by running the examples of the pages that show them."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent

for source in ("index.md", "guides/pictures.md", "guides/causal-effects.md"):
    page = (FOLDER.parent / source).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(FOLDER.parents[1] / "examples", "examples")
        exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), {})
        for name in re.findall(r"\]\((?:\.\./)?pictures/(\S+\.svg)\)", page):
            shutil.copy(name, FOLDER)
