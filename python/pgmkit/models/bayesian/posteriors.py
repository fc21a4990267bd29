"""Choosing the method behind a posterior, and refusing the networks that have none."""

from collections.abc import Collection, Sequence

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.errors import InferenceWarning, OptionError
from pgmkit.base.options import one_of
from pgmkit.base.warn import warn
from pgmkit.base.wording import listing
from pgmkit.data import Dataset, Source
from pgmkit.data.subsets import missing_masks
from pgmkit.distributions import Conditional, Table
from pgmkit.distributions.estimation import fit_tables
from pgmkit.distributions.requests import Fitting
from pgmkit.em.posterior import gibbs_draws, laplace_draws
from pgmkit.em.problem import Settings
from pgmkit.em.record import EMRecord
from pgmkit.formats import Contents
from pgmkit.models.bayesian.training_rows import read_rows
from pgmkit.parameter_posterior.dirichlet import DirichletDraws
from pgmkit.parameter_posterior.draws import KeptDraws, TableDraws

METHODS = ("auto", "dirichlet", "gibbs", "laplace")

_OTHER_ROWS = (
    "These do not look like the rows that the network learned from, and the posterior rests on "
    "them alone. Pass all of its rows, those of any update included."
)


def posterior_draws(
    contents: Contents,
    tables: Sequence[Table],
    rows: Source | None,
    method: str,
    count: int,
    context: Context,
) -> TableDraws:
    one_of("method", method, METHODS)
    may_be_exact = method in METHODS[:2]
    if rows is None:
        if contents.em is None and may_be_exact:
            return DirichletDraws(tables, count, context.seed)
        reason = f"{method!r} works on rows" if contents.em is None else "EM fitted this network"
        raise OptionError(
            f"{reason}, so counts alone do not give its posterior. Pass the rows that it was "
            "fitted to: parameter_posterior(rows)."
        )
    prior, latent = tables[0].prior, () if contents.em is None else contents.em.latent
    if len(tables) < len(contents.nodes) or any(table.prior != prior for table in tables):
        raise OptionError(
            "A posterior from rows needs a network that has only tables, all with one prior. "
            "For an effect with an interval in any network, use pgmkit.bootstrap_effect."
        )
    observed = {table.name: table for table in tables if table.name not in latent}
    data = read_rows(rows, observed, contents.encoding, adds_states=False)
    if not _may_be_own_rows(data, tables, contents.em):
        warn([_OTHER_ROWS])
    if may_be_exact and not (latent or data._incomplete):
        parents = {table.name: table.parents for table in tables}
        fitted = fit_tables(parents, Fitting(data, prior, context))
        return DirichletDraws(fitted, count, context.seed)
    if method == "dirichlet":
        raise OptionError(
            "With missing values the posterior is no Dirichlet. Use 'gibbs' or 'laplace'."
        )
    settings = Settings(prior=prior, context=context)
    name, draw = ("laplace", laplace_draws) if method == "laplace" else ("gibbs", gibbs_draws)
    source = KeptDraws(name, *draw(tables, data, count, settings))
    if not source.converged:
        warn([f"The chain mixed poorly. {source.remarks[0]}: ask for more."], InferenceWarning)
    return source


def _may_be_own_rows(data: Dataset, tables: Sequence[Table], em: EMRecord | None) -> bool:
    missing = sum(np.count_nonzero(mask) for mask in missing_masks(data, data.names).values())
    if em is not None:
        return missing == em.gaps and (len(data) >= em.rows if em.updated else len(data) == em.rows)
    weights = data._row_weights
    return not missing and all(
        np.isclose(
            weights[~data.interventions.get(table.name, np.zeros(len(data), bool))].sum(),
            table.counts.sum(),
        )
        for table in tables
        if table.counts is not None
    )


def tables_with_posteriors(nodes: Collection[Conditional]) -> list[Table]:
    tables = [table for node in nodes if (table := node._table_for_posterior()) is not None]
    if not tables:
        raise OptionError(
            "This network has no tables. Its coefficients() has credible intervals for regressions."
        )
    if stated := [table.name for table in tables if table.counts is None]:
        raise OptionError(
            f"The tables of {listing(stated)} were stated, not fitted, so nothing says how sure "
            "they are. Weigh them against data with update(rows, ess=...)."
        )
    if any(table.prior is None for table in tables):
        raise OptionError(
            "A network that was fitted by maximum likelihood has no posterior. Fit it with a "
            "prior, such as priors.Dirichlet(0.5)."
        )
    return tables
