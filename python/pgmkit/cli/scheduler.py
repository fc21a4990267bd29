"""The --scheduler option, for every command that can run on a cluster."""

import logging

import click

from pgmkit.parallel import ExecutorOption, connect

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at tcp://HOST:PORT."
)


def executor_at(address: str | None) -> ExecutorOption:
    """What to pass as `executor`. The connection closes with the command."""
    if address is None:
        return None
    client = click.get_current_context().with_resource(connect(address))
    # It would log a traceback for a lost connection, which the command reports in a line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    if not client.nthreads():
        click.echo(f"Waiting for a worker. Start one with: dask worker {address}", err=True)
    executor: ExecutorOption = client
    return executor
