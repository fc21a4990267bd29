"""pgmkit posterior: from a table to the posterior probability of each arc."""

import dataclasses
from typing import Any

import click

from pgmkit.cli.arcs import arc_options, find_arcs
from pgmkit.cli.reading import discretising_options, reading_options
from pgmkit.cli.reporting import Command
from pgmkit.cli.running import running_options
from pgmkit.cli.scheduler import scheduler_option
from pgmkit.cli.searching import SCORES, common_arguments, model_options
from pgmkit.learning import averaging
from pgmkit.learning.averaging.computing import METHODS
from pgmkit.models.loading import load_bayesian


@click.command(cls=Command)
@click.argument("data")
@arc_options
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="auto",
    show_default=True,
    help="auto is exact where that is cheap, and otherwise mcmc.",
)
@click.option("--order-modular", is_flag=True, help="Faster exact sums, under another prior.")
@click.option("--chains", type=int, help="How many Markov chains to run; 4 by default.")
@click.option("--sweeps", type=int, help="The length of each chain after warming up.")
@click.option(
    "--start", metavar="search|random|MODEL", help="Where the chains start; by default a search."
)
@scheduler_option
@SCORES.options(default="auto", help="What each graph is weighed by.")
@model_options
@reading_options
@discretising_options
@running_options
def posterior(data: str, **options: Any) -> None:
    """Find how sure each arc is, by averaging over all graphs.

    DATA is a CSV, TSV or Parquet file. Ctrl-C reports the graphs sampled so far.
    """
    arguments = common_arguments(options)
    arguments |= {name: options[name] for name in ("method", "order_modular", "chains", "sweeps")}
    start = options["start"]
    arguments["start"] = load_bayesian(start).dag if start and "." in start else start
    arguments["score"] = SCORES.build(options)
    find_arcs(averaging.posterior, data, arguments, options, _facts)


def _facts(found: averaging.Posterior) -> dict[str, Any]:
    names = ("method", "exact", "log_marginal_likelihood", "diagnostics")
    facts = {name: getattr(found, name) for name in names}
    if (chains := found.diagnostics) is not None:
        facts["diagnostics"] = {**dataclasses.asdict(chains), "converged": chains.converged}
    return facts
