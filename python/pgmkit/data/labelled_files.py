"""Reading the files of Stata, SPSS and SAS, with their value labels and missing codes."""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pgmkit.base.errors import DataError
from pgmkit.base.extras import require_extra
from pgmkit.data import readstat_process
from pgmkit.data.arrays import read_array, read_objects
from pgmkit.data.table import Numbers, RawColumn, Table, listed
from pgmkit.data.values import plain

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_labelled(path: Path, file: str) -> Table:
    """The library blanks the values that the file declares missing."""
    require_extra("files")
    columns, value_labels, measures = _read_in_process(path, file)
    names = list(columns)

    def column(position: int) -> RawColumn | Numbers:
        name = names[position]
        cells = columns[name]
        is_numeric = set(map(type, cells)) <= {int, float, type(None)}
        found = read_array(np.array(cells, float)) if is_numeric else read_objects(tuple(cells))
        labels = value_labels.get(name)
        if not labels or (labelled := _labelled(listed(found), labels)) is None:
            return found
        # Only SPSS says whether the codes have an order.
        is_ordered = is_numeric and measures.get(name) != "nominal"
        labelled.type = "ordinal" if is_ordered else "categorical"
        if not is_numeric:
            return labelled
        return Numbers(np.array(cells, float), lambda: labelled, type=labelled.type)

    return Table(names, len(columns[names[0]]) if names else 0, column)


def _read_in_process(path: Path, file: str) -> Any:
    reader = READERS[path.suffix.lower()]
    # A notebook's path has "" for the working directory, which may be a folder of others' files.
    folders = filter(os.path.isabs, map(str, sys.path))
    done = subprocess.run(
        [sys.executable, "-P", "-W", "ignore", readstat_process.__file__, reader, path, *folders],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": "", "OPENBLAS_NUM_THREADS": "1"},
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rstrip(".")
        raise DataError(
            f"Cannot read {file}: {cause if done.returncode > 0 else 'pyreadstat crashed on it'}. "
            "Check that it is complete, and its extension right."
        )
    found = pickle.loads(done.stdout)
    if None in found[0]:
        raise DataError(f"Cannot read {file}: one of its columns has no name.")
    return found


def _labelled(column: RawColumn, labels: Mapping[Any, str]) -> RawColumn | None:
    """None unless each value has a label of its own: a scale may label only its ends."""
    codes = [None if code == "" else code for code in map(plain, column.values)]
    order = [labels.get(code) for code in sorted({code for code in codes if code is not None})]
    if not order or not all(order) or len(set(order)) < len(order):
        return None
    values = [None if code is None else labels[code] for code in codes]
    return RawColumn(column.codes, values, order, categorical=True)
