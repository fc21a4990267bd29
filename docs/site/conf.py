"""Sphinx's settings. `.ci/site` builds the site."""

from pathlib import Path

import pgmkit

HERE = Path(__file__).parent

project = "pgmkit"
release = pgmkit.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.mathjax",
    "sphinx.ext.napoleon",
    "sphinx-mathjax-offline",
    "sphinx_click",
]

# The source is the whole checkout, so that a link to the changelog works as it does on GitHub.
root_doc = "docs/index"
include_patterns = ["docs/**", "bench/*.md", "CHANGELOG.md", "CONTRIBUTING.md"]
exclude_patterns = [".*", "build", "docs/site"]
templates_path = [str(HERE / "templates")]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
myst_dmath_double_inline = True

default_role = "py:obj"  # `learn` in a docstring is a link, and anything unknown is plain code
autodoc_typehints = "none"  # the docstrings say in words what each parameter takes
autodoc_member_order = "groupwise"
napoleon_attr_annotations = False
napoleon_numpy_docstring = False
smartquotes = False  # "auto" and --json are code, also outside backticks
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"pgmkit {release}"
html_extra_path = ["root"]
html_domain_indices = False
html_copy_source = False
html_show_copyright = False


def add_contents(app, name, source):
    """The lists of pages are Sphinx directives, which GitHub would show as code."""
    if name == root_doc:
        source[0] += "\n" + (HERE / "contents.txt").read_text(encoding="utf-8")


def hide_private_constructor(app, what, name, item, options, signature, result):
    """A class that users make has `Args`. Any other comes from a call."""
    if signature and what in ("class", "exception") and "Args:" not in item.__doc__:
        return "", None
    return None


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-signature", hide_private_constructor)
