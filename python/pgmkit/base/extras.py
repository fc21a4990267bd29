"""The optional dependencies, and the one message that says how to install them."""

import importlib

from pgmkit.base.errors import Error

_EXTRAS = {
    "cluster": ("A cluster needs Dask", ["distributed"]),
    "files": (
        "Excel, Stata, SPSS and SAS files need python-calamine and pyreadstat",
        ["python_calamine", "pyreadstat"],
    ),
    "plot": ("Pictures need matplotlib and pygraphviz", ["matplotlib", "pygraphviz"]),
    "sklearn": ("Classifiers need scikit-learn", ["sklearn"]),
}


class MissingExtra(Error, ImportError):
    """A feature needs an extra that is not installed."""


def require_extra(extra: str) -> None:
    """Import the extra's libraries, or raise an error with the command that installs them."""
    need, modules = _EXTRAS[extra]
    try:
        for module in modules:
            importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f'{need} ({error}). In your clone of pgmkit, run: pip install ".[{extra}]" '
            f"(with uv: uv sync --extra {extra})"
        ) from None
