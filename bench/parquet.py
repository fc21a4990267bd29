"""Measures the peak memory of learning from long Parquet files, and prints a Markdown table.

Each figure is of a whole fresh process, interpreter and libraries included. Linux only.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pgmkit as pk

# Not getrusage, whose peak a process inherits from its parent.
_REPORT = """
import atexit, sys, time
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: print(status(), "CPU:", time.process_time()))
"""
PROGRAMS = {
    "pk.learn": "import pgmkit as pk; pk.learn(sys.argv[1], sys.argv[2]).save(sys.argv[3])",
    "pgmkit learn": "from pgmkit.cli import main; data, method, model = sys.argv[1:]\n"
    "main(['learn', data, '--method', method, '-o', model])",
}


@dataclass(frozen=True)
class Layout:
    storage: str
    row_groups: int
    distinct_share: float = 1.0
    concentration: float = 0.5
    """Of the generating network. With a small one, a few kinds of row fill the table."""
    missing_share: float = 0.0
    program: str = "pk.learn"

    def __str__(self) -> str:
        words = [self.storage, f"row groups: {self.row_groups}"]
        words += [f"{self.distinct_share:.0%} of rows distinct"] * (self.distinct_share < 1)
        words += ["highly repeated rows"] * (self.concentration < 0.5)
        words += [f"{self.missing_share:.2%} missing values, a tenth of the rows"] * (
            self.missing_share > 0
        )
        return f"{', '.join(words)} | {self.program}"


LAYOUTS = [
    Layout("text", 1),
    Layout("int64", 10, program="pgmkit learn"),
    Layout("dictionary", 1000, concentration=0.03),
    Layout("int8", 80, distinct_share=0.45),
    Layout("dictionary", 10, missing_share=0.0001),
]


@click.command(help=__doc__)
@click.argument("pattern", default="")
@click.option("--rows", "all_rows", default=10_000_000, show_default=True)
@click.option("--columns", default=80, show_default=True)
@click.option("--method", default="hill_climb", show_default=True)
@click.option("--keep", type=click.Path(file_okay=False), help="A folder to keep the files in.")
def main(pattern: str, all_rows: int, columns: int, method: str, keep: str | None) -> None:
    print("| file | through | seconds | CPU seconds | peak MB | bytes a cell |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for number, layout in enumerate(LAYOUTS):
            if not re.search(pattern, str(layout)):
                continue
            rows = all_rows // 10 if layout.missing_share else all_rows  # EM would take minutes
            path = Path(keep or scratch, f"{rows}-{columns}-{number}.parquet")
            if not path.exists():
                _write(path, layout, rows, columns)
            program = _REPORT + PROGRAMS[layout.program]
            command = [sys.executable, "-c", program, str(path), method, f"{scratch}/model.json"]
            start = time.perf_counter()
            printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            seconds = time.perf_counter() - start
            peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", printed)[0])
            times = f"{seconds:.1f} | {float(printed.split()[-1]):.1f}"
            print(f"| {layout} | {times} | {peak / 1e6:,.0f} | {peak / rows / columns:.2f} |")


def _write(path: Path, layout: Layout, rows: int, columns: int) -> None:
    parts = _row_groups(layout, rows, columns)
    first = next(parts)
    # Without Arrow's own schema, a dictionary is to any reader a column of plain text.
    with pq.ParquetWriter(path, first.schema, store_schema=layout.storage != "text") as writer:
        writer.write_table(first, row_group_size=len(first))
        for part in parts:
            writer.write_table(part, row_group_size=len(part))


def _row_groups(layout: Layout, rows: int, columns: int) -> Iterator[Any]:
    random, distinct = np.random.default_rng(0), int(rows * layout.distinct_share)
    data = pk.examples.random_network(columns, concentration=layout.concentration).sample(distinct)

    def column(name: str, chosen: Any) -> Any:
        codes, missing = data.codes(name)[chosen].view(np.int8), None
        if layout.missing_share:
            missing = np.zeros(len(codes), np.bool_)
            missing[
                random.choice(len(codes), random.binomial(len(codes), layout.missing_share))
            ] = True
        if layout.storage.startswith("int"):
            return pa.array(codes.astype(layout.storage), mask=missing)
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=missing), list(data.states[name])
        )

    for group in np.array_split(np.arange(rows), layout.row_groups):
        chosen: Any = group % distinct
        if (np.diff(chosen) == 1).all():  # a slice needs no copy
            chosen = slice(chosen[0], chosen[-1] + 1)
        yield pa.table({name: column(name, chosen) for name in data.names})


if __name__ == "__main__":
    main()
