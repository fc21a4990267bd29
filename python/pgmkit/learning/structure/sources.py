"""Picks the scorers that a local model needs on some data, and the families that each one gets."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from pgmkit import scores
from pgmkit._core import gaussian
from pgmkit._core import score as core
from pgmkit.base.errors import OptionError
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.column_types import without_order
from pgmkit.data.samples import Sample, weights_of, whole_sample
from pgmkit.distributions.kinds import KINDS
from pgmkit.distributions.tree_growth import growth_score, tree_source
from pgmkit.learning.structure.bde_source import bde_source
from pgmkit.learning.structure.collinearity import Collinearity
from pgmkit.learning.structure.regression_source import regression_source
from pgmkit.options.local_models import DEFAULT_MODEL, LocalModel

NEEDS_GROUPS = "random_intercept=True needs the groups: Dataset(..., groups=...)"


class _Part(NamedTuple):
    """One scorer: what it fits, the type of its columns if they have only one, and its rows."""

    fits: str
    only_type: str | None = None
    sample: Sample | None = None


class Sources:
    """`source` scores every family of the columns in `samples`, which it numbers in that order.

    A search is prepared only for `parents`, if those are given. The findings in `told` get no
    warning.
    """

    def __init__(
        self,
        dataset: Dataset,
        samples: Mapping[str, Sample],
        score: scores.Score,
        model: LocalModel,
        parents: Collection[str] | None = None,
        told: Iterable[frozenset[str]] = (),
    ) -> None:
        self._parents = samples if parents is None else parents
        self._dataset, self._samples, self._score, self._model = dataset, samples, score, model
        types = without_order(dataset.types)
        self._types = {name: types[name] for name in samples}
        self._present_types = set(self._types.values())
        self._warnings: list[Callable[[], None]] = []
        self._told = set(told)
        self.omitted: set[str] = set()  # children with parent sets that a search could not fit
        model.require_types(samples, self._types)
        self._require_fitting_score()
        route_of = functools.cache(self._route)
        routes = [route_of(sample, self._types[name]) for name, sample in samples.items()]
        numbers = {part: 0 for route in routes for part in route}
        numbers = {part: number for number, part in enumerate(numbers)}
        self._has_normal_part = any(part.fits == "normal" for part in numbers)
        parts = [self._make(part) for part in numbers]
        self.source: core.ScorerSource
        if len(parts) == 1 and parts[0][0] is not None:
            self.source = parts[0][0]
        else:
            self.source = core.RoutingSource(
                parts, [[numbers[part] for part in route] for route in routes]
            )

    def warn(self) -> None:
        """Tell of collinearity among the families scored so far."""
        for warn in self._warnings:
            warn()

    def _require_fitting_score(self) -> None:
        score, model, name = self._score, self._model, type(self._score).__name__
        if model.random_intercept and self._dataset.groups is None:
            raise OptionError(NEEDS_GROUPS)
        if (
            model.random_intercept
            and model.name == "auto"
            and set(without_order(self._dataset.types).values()) == {"categorical"}
        ):
            raise OptionError(
                "Tables have no intercept, and all the columns are categorical. With "
                "random_intercept=True, use local_model='additive'."
            )
        if model.name == "tree" and "categorical" in self._present_types:
            growth_score(score)
        if others := sorted(n for n, own in self._types.items() if own not in score._column_types):
            raise OptionError(
                f"{name} scores {' and '.join(score._column_types)} columns only, not "
                f"{listing(others)}. Use score='bic' or 'laplace', or change the types with "
                "Dataset(types=...)."
            )
        if score._criterion is not None:
            if model.name == "conditional_gaussian" and not score._scores_gaussians:
                raise OptionError(
                    f"{name} does not score local_model='conditional_gaussian'. Use score='bic'."
                )
        elif score._scores_gaussians:
            if model.random_intercept:
                raise OptionError(f"{name} has no random intercepts. Use score='bic' or 'laplace'.")
        elif model.name == "additive":
            raise OptionError(
                f"{name} scores tables, but local_model='additive' has only regressions. "
                "Use score='bic' or 'laplace'."
            )

    def _route(self, sample: Sample, its_type: str) -> tuple[_Part, ...]:
        """The part for a child's families, and then any for those with other types of parent."""
        alike = self._scorer(its_type, [its_type])
        mixed = self._scorer(its_type, self._present_types)
        assert alike is not None
        # Trees see to their own rows, so that a search among trees alone has one scorer.
        if sample.size == 0 and not alike == mixed == "tree":
            return (_Part("nothing", None if mixed else its_type),)
        own = _Part(
            alike, None if mixed == alike else its_type, sample if alike == "table" else None
        )
        return (own,) if mixed is None or mixed == alike else (own, _Part(mixed))

    def _scorer(self, child: str, parents: Collection[str]) -> str | None:
        """For a child and parents of these types. None if the model allows no such family."""
        if (kind := self._model.kind_for(child, parents)) is None:
            return None
        needs_rows = self._model.random_intercept or not self._score._scores_gaussians
        return "regression" if needs_rows and child == "continuous" else KINDS[kind].scorer

    def _make(self, part: _Part) -> tuple[core.ScorerSource | None, list[int]]:
        chosen = [part.only_type in (None, found) for found in self._types.values()]
        nodes = [node for node, is_chosen in enumerate(chosen) if is_chosen]
        names = [name for name, is_chosen in zip(self._types, chosen, strict=True) if is_chosen]
        if part.fits == "nothing":
            return None, nodes
        if part.fits == "tree":
            return self._trees(names), nodes
        if part.sample is not None:
            return self._tables(names, part.sample), nodes
        if part.fits == "normal":
            return self._gaussians(names, is_conditional=False), nodes
        # Made first, so that a fit that holds in all rows is worded as such.
        continuous = [node for node, name in enumerate(names) if self._types[name] == "continuous"]
        examined = self._gaussians(names, is_conditional=False) if continuous else None
        if part.fits == "regression":
            grouped = self._model.random_intercept
            source = regression_source(
                self._dataset, names, self._score, random_intercept=grouped, omitted=self.omitted
            )
        else:
            source = self._gaussians(names, is_conditional=True)
        if examined is not None:
            # In a search, a normal part examines all its columns anyway.
            source = gaussian.CollinearitySource(
                source, examined, continuous, not self._has_normal_part
            )
        return source, nodes

    def _trees(self, names: Sequence[str]) -> core.ScorerSource:
        """Trees that grow by another score than this one are being asked for their likelihood."""
        growth, guide = self._model.growth, None
        if len(names) == len(self._samples):
            guide = Sources(self._dataset, self._samples, scores.BIC(), DEFAULT_MODEL).source
        return tree_source(
            self._dataset,
            names,
            growth_score(growth or self._score),
            children=names,
            gives_likelihood=growth is not None,
            guide=guide,
        )

    def _tables(self, names: Sequence[str], sample: Sample) -> core.ScorerSource:
        dataset, states = self._dataset, self._dataset.states
        weights = weights_of(dataset, sample)
        if self._score._prior_network is not None:
            return bde_source(dataset, names, weights, self._score)
        return core.TableSource(
            [dataset.codes(name) for name in names],
            [len(states[name]) for name in names],
            len(dataset),
            weights,
            self._score._for_tables(sample.size),
            chosen_kernels(),
        )

    def _gaussians(self, names: Sequence[str], *, is_conditional: bool) -> gaussian.GaussianSource:
        dataset, score, states = self._dataset, self._score, self._dataset.states
        subsamples, subsample_of = {whole_sample(dataset): 0}, []
        for name in names:
            sample = self._samples[name]
            has_own = self._types[name] == "continuous" and sample.left_out is not None
            is_used = has_own and sample.size > 0
            subsample_of.append(subsamples.setdefault(sample, len(subsamples)) if is_used else 0)
        collinearity = Collinearity(
            names, self._told, is_likelihood=score._is_likelihood, is_conditional=is_conditional
        )
        self._warnings.append(collinearity.warn)
        return gaussian.GaussianSource(
            [
                (dataset.codes(name), len(states[name]))
                if name in states
                else (dataset.values(name), None)
                for name in names
            ],
            len(dataset),
            dataset.weights,
            [(sample.left_out, score._per_parameter(sample.size)) for sample in subsamples],
            subsample_of,
            [name in self._parents for name in names],
            score._for_gaussians(),
            is_conditional,
            chosen_kernels(),
            collinearity.found,
            collinearity.warn,
        )
