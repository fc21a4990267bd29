"""The pgmkit command."""

import importlib

import click

__all__ = ["main"]

# Each has a module of its name.
_COMMANDS = (
    "bootstrap",
    "check",
    "compare",
    "convert",
    "impute",
    "learn",
    "posterior",
    "predict",
    "query",
    "sample",
    "show",
)


class _Commands(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"pgmkit.cli.{cmd_name}"), cmd_name
        )
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pgmkit", prog_name="pgmkit")
def main() -> None:
    """Learn probabilistic graphical models from data."""
