"""Hill climbing with each instruction set that this processor has, as Markdown."""

import os
from pathlib import Path

import click

import workloads
from contenders import CONTENDERS
from pgmkit._core.score import supported_kernels

PUBLIC = ["alarm:20000", "andes:20000", "link:5000", "baudio", "alarm:1000000"]


@click.command(help=__doc__)
@click.argument("tables", nargs=-1)
@workloads.data_option
def main(tables: tuple[str, ...], data: Path | None) -> None:
    names = supported_kernels()
    print(f"| seconds (time / {names[0]}'s) | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for table in tables or (PUBLIC if data else workloads.GENERATED):
        frame = workloads.load(table, data, seed=0).frame
        seconds = []
        for name in names:
            os.environ["PGMKIT_KERNELS"] = name
            attempts = [CONTENDERS["pgmkit hill_climb"].learn(frame) for _ in range(3)]
            seconds.append(min(attempt.seconds for attempt in attempts))
        cells = [f"{taken:.3g} ({taken / seconds[0]:.2f})" for taken in seconds]
        print(f"| {table} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
