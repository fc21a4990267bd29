"""Times learning from generated tables of numbers and labels, and prints a Markdown report."""

import re

import click

import workloads
from contenders import CONTENDERS, distance
from measure import measure, speed_ratio

_SEARCHES = ("PyBNesian CLG", "pgmkit CLG", "pgmkit default search", "pgmkit default PC")
_LEARN = ("pgmkit learn",)
_USUAL = {
    "clg50:10000": _SEARCHES,
    "mixed50:10000": _SEARCHES,
    "clg30:200000": _SEARCHES,
    "mixed200:5000": _LEARN,
    "mixed30:1000000": _LEARN,
}


@click.command(
    help=__doc__
    + " TABLES are mixedNODES:ROWS, or clgNODES:ROWS if no label may depend on a number."
)
@click.argument("tables", nargs=-1)
@click.option("--only", multiple=True, help="Run the contenders whose names contain this.")
@click.option("--seed", default=0, help="For the networks and their rows.")
@click.option("--timeout", default=30.0, help="Seconds that a contender may take on a table.")
def main(tables: tuple[str, ...], only: tuple[str, ...], seed: int, timeout: float) -> None:
    wanted = [name for name in _SEARCHES + _LEARN if any(part in name for part in only or [""])]
    installed = [name for name in wanted if CONTENDERS[name].is_installed()]
    if absent := [name for name in wanted if name not in installed]:
        print(f"Not installed: {', '.join(absent)}\n")
    print("| table | contender | seconds | PyBNesian's time / ours | SHD | peak MB |")
    print("|---|---|--:|--:|--:|--:|")
    for table in tables or _USUAL:
        if not (parts := re.fullmatch(r"(mixed|clg)(\d+):(\d+)", table)):
            raise click.BadParameter(f"{table} is neither mixedNODES:ROWS nor clgNODES:ROWS")
        kind, nodes, rows = parts[1], int(parts[2]), int(parts[3])
        workload = workloads.mixed(nodes, rows, seed, is_conditional_gaussian=kind == "clg")
        names = [name for name in installed if tables or name in _USUAL[table]]
        results = {name: measure(name, workload.frame, timeout) for name in names}
        label = f"{kind}, {nodes:,} x {rows:,}"
        for name, result in results.items():
            cells = [f"over {timeout:g}", "", "", ""]
            if result is not None:
                ratio = speed_ratio(name, results)
                cells = [
                    f"{result.attempt.seconds:.3g}",
                    "" if ratio is None else f"{ratio:,.1f}",
                    str(distance(result.attempt, workload)),
                    "" if result.peak_bytes is None else f"{result.peak_bytes / 1e6:,.0f}",
                ]
            print(f"| {label} | {name} | {' | '.join(cells)} |", flush=True)
            label = ""


if __name__ == "__main__":
    main()
