"""Describes the scores of regression nodes to the core."""

from collections.abc import Sequence

from pgmkit import scores
from pgmkit._core import regression as core
from pgmkit._core.score import ScorerSource
from pgmkit.base.errors import OptionError
from pgmkit.base.warn import warn
from pgmkit.data import Dataset
from pgmkit.distributions.regression_data import (
    fitted_weight,
    not_converged,
    regression_data,
    too_large,
)


def regression_source(
    dataset: Dataset,
    names: Sequence[str],
    score: scores.Score,
    *,
    random_intercept: bool,
    omitted: set[str],
) -> ScorerSource:
    """Scores any family of the columns `names` as a regression, by likelihood or Laplace.

    A family that cannot be fitted is an error, except in a search, which leaves it out, warns,
    and adds the child to `omitted`.
    """
    if (criterion := score._criterion) is None:
        raise OptionError(
            f"{type(score).__name__} cannot score a regression. "
            "Use 'bic', 'aic', 'mdl', 'loglik' or 'laplace'."
        )
    penalties = [score._per_parameter(fitted_weight(dataset, name)) for name in names]

    def report(child: int, parents: list[int], is_too_large: bool, is_search: bool) -> None:
        family = names[child], [names[parent] for parent in parents]
        error = too_large(dataset, *family) if is_too_large else not_converged(*family)
        if not is_search:
            raise error
        omitted.add(names[child])
        warn([f"The search leaves out some parent sets of {names[child]!r}. {error}"])

    data = regression_data(dataset, names, random_intercept=random_intercept)
    return core.RegressionSource(data, criterion, penalties, report)
