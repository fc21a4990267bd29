"""Picks the scorers that a local model needs on some data, and the families that each one gets."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from pgmkit import scores
from pgmkit._core import gaussian
from pgmkit._core import scoring as core
from pgmkit.base.errors import OptionError
from pgmkit.base.kernels import chosen_kernels
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.column_types import without_order
from pgmkit.data.samples import Sample, weights_of, whole_sample
from pgmkit.distributions.tree_growth import growth_score, tree_source
from pgmkit.learning.structure.bde_source import bde_source
from pgmkit.learning.structure.collinearity import Collinearity
from pgmkit.learning.structure.regression_source import regression_source
from pgmkit.options.local_models import DEFAULT_MODEL, LocalModel


class _Part(NamedTuple):
    """One scorer: what it fits, the type of its columns if they have only one, and its rows."""

    fits: str
    only_type: str | None = None
    sample: Sample | None = None


class Sources:
    """`source` scores every family of the columns in `samples`, which it numbers in that order.

    A search is prepared only for `parents`, if those are given.
    """

    def __init__(
        self,
        dataset: Dataset,
        samples: Mapping[str, Sample],
        score: scores.Score,
        model: LocalModel,
        parents: Collection[str] | None = None,
    ) -> None:
        self._parents = samples if parents is None else parents
        self._dataset, self._samples, self._score, self._model = dataset, samples, score, model
        types = without_order(dataset.types)
        self._types = {name: types[name] for name in samples}
        self._present_types = set(self._types.values())
        self._warnings: list[Callable[[], None]] = []
        self._told: set[frozenset[str]] = set()
        self.omitted: set[str] = set()  # children with parent sets that a search could not fit
        model.require_types(samples, self._types)
        self._require_fitting_score()
        routes = [self._route(name) for name in samples]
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

        def require_all(wanted: str) -> None:
            if others := sorted(n for n, found in self._types.items() if found != wanted):
                raise OptionError(
                    f"{name} scores {wanted} columns only, not {listing(others)}. Use "
                    "score='bic' or 'laplace', or change the types with Dataset(types=...)."
                )

        if model.random_intercept and self._dataset.groups is None:
            raise OptionError("random_intercept=True needs the groups: Dataset(..., groups=...)")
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
        if isinstance(score, scores.BGe):
            require_all("continuous")
            if model.random_intercept:
                raise OptionError("BGe has no random intercepts. Use score='bic' or 'laplace'.")
        elif isinstance(score, scores.Laplace):
            if model.name == "conditional_gaussian":
                raise OptionError(
                    "Laplace does not score local_model='conditional_gaussian'. Use score='bic'."
                )
        elif not isinstance(score, scores.PenalisedLikelihood):
            require_all("categorical")
            if model.name == "additive":
                raise OptionError(
                    f"{name} scores tables, but local_model='additive' has only regressions. "
                    "Use score='bic' or 'laplace'."
                )

    def _route(self, child: str) -> tuple[_Part, ...]:
        """The part for the child's families, and then any for those with other types of parent."""
        model, sample, its_type = self._model, self._samples[child], self._types[child]
        is_conditional = model.name == "conditional_gaussian"
        is_mixed = len(self._present_types) > 1
        if model.name == "tree" and its_type == "categorical" and (sample.size or not is_mixed):
            tree = _Part("tree", its_type)
            return (tree, _Part("regression")) if is_mixed else (tree,)
        if sample.size == 0:
            is_limited = is_conditional and its_type == "categorical"
            return (_Part("nothing", its_type if is_limited else None),)
        if its_type == "categorical" and model.name != "additive":
            table = _Part("table", its_type, sample)
            return (table, _Part("regression")) if is_mixed and not is_conditional else (table,)
        needs_rows = model.random_intercept or isinstance(self._score, scores.Laplace)
        if its_type != "continuous" or needs_rows:
            return (_Part("regression"),)
        if is_conditional and is_mixed:
            return _Part("normal", its_type), _Part("conditional_gaussian")
        return (_Part("normal"),)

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
            source = gaussian.ExaminingSource(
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
        if isinstance(self._score, scores.BDe) and self._score.network is not None:
            return bde_source(dataset, names, weights, self._score, self._score.network._as_prior())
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
        is_likelihood = isinstance(score, scores.PenalisedLikelihood)
        collinearity = Collinearity(
            names, self._told, is_likelihood=is_likelihood, is_conditional=is_conditional
        )
        self._warnings.append(collinearity.warn)

        def penalty(sample: Sample) -> float:
            return (
                score._per_parameter(sample.size)
                if isinstance(score, scores.PenalisedLikelihood)
                else 0
            )

        return gaussian.GaussianSource(
            [
                (dataset.codes(name), len(states[name]))
                if name in states
                else (dataset.values(name), None)
                for name in names
            ],
            len(dataset),
            dataset.weights,
            [(sample.left_out, penalty(sample)) for sample in subsamples],
            subsample_of,
            [name in self._parents for name in names],
            score._for_gaussians() if isinstance(score, scores.BGe) else None,
            is_conditional,
            chosen_kernels(),
            collinearity.found,
            collinearity.warn,
        )
