"""From a sample to a fitted network: by searching, or on a given graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pgmkit import priors
from pgmkit.base.errors import OptionError
from pgmkit.data import Dataset, Source
from pgmkit.data.table import require_columns
from pgmkit.graph import DAG, PDAG
from pgmkit.learning.bayesian import _ALSO_FOR_FITTING, learn
from pgmkit.models.bayesian import BayesianNetwork, fit
from pgmkit.models.bayesian.fitting import checked_prior
from pgmkit.resampling.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Learner:
    recipe: Recipe
    dag: DAG | None
    cpdag: PDAG | None
    prior: priors.Prior | None

    @classmethod
    def checked(
        cls, data: Source, method: object, prior: object, options: Mapping[str, Any], **running: Any
    ) -> Self:
        """`running` has the keyword options of `Recipe.checked`."""
        prior, options = checked_prior(prior, options.get("local_model")), dict(options)
        if not isinstance(method, DAG):
            return cls(Recipe.checked(data, method, options, **running), None, None, prior)
        cpdag = options.pop("cpdag", None)
        usable = {*_ALSO_FOR_FITTING, "score"}
        if unused := sorted(options.keys() - usable):
            raise OptionError(f"A given DAG is only fitted, so leave {unused[0]} out")
        recipe = Recipe.checked(data, "auto", options, **running)
        require_columns(method.nodes, recipe.units.dataset.names)
        return cls(recipe, method, cpdag, prior)

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.recipe.units.dataset.names if self.dag is None else self.dag.nodes

    def network(self, rows: Dataset, options: Mapping[str, Any]) -> BayesianNetwork:
        """`options` are the recipe's `search_options`."""
        if self.dag is None:
            return learn(rows, self.recipe.method, prior=self.prior, **options)
        given = {name: value for name, value in options.items() if value is not None}
        return fit(self.dag, rows, prior=self.prior, cpdag=self.cpdag, **given)
