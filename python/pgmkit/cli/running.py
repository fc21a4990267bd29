"""The options that say how a job runs, and the check that it spares its inputs."""

import os

import click

from pgmkit.base.errors import OptionError
from pgmkit.cli.values import combined

memory_limit_option = click.option(
    "--memory-limit", metavar="BYTES", type=float, help="The memory allowed, such as 8e9."
)

running_options = combined(
    click.option("--seed", default=0, show_default=True, help="Fixes every random choice."),
    click.option("--threads", type=int, help="By default, all available cores."),
    click.option(
        "--time-limit",
        metavar="SECONDS",
        type=float,
        help="The time allowed, not counting the reading.",
    ),
    memory_limit_option,
    click.option("--progress/--no-progress", default=None, help="By default, a bar in a terminal."),
)


def require_different(output: str, source: str, role: str) -> None:
    paths = [os.path.expanduser(path) for path in (source, output)]
    if all(map(os.path.exists, paths)) and os.path.samefile(*paths):
        raise OptionError(f"{output} is the {role} itself; choose another name for the output")
