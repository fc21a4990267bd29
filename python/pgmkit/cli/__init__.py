"""The pgmkit command."""

import click

from pgmkit.cli.learn import learn
from pgmkit.cli.show import show

__all__ = ["main"]


@click.group(commands=[learn, show], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pgmkit", prog_name="pgmkit")
def main() -> None:
    """Learn probabilistic graphical models from data."""
