"""An effect by regression standardisation, after double selection (Belloni et al. 2014)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmkit.base.errors import DataError
from pgmkit.base.wording import listing
from pgmkit.data import Dataset
from pgmkit.data.table import Reals
from pgmkit.distributions import glm
from pgmkit.distributions.glm import Family
from pgmkit.distributions.terms import (
    Term,
    Terms,
    Values,
    design_of,
    forward_selection,
    indicator,
    names_in,
)
from pgmkit.resampling.effect_adjustment import Adjustment
from pgmkit.resampling.effect_imputation import Imputer, filled_at_random
from pgmkit.resampling.effect_question import Question
from pgmkit.resampling.effect_selection import Response, Selector, products

# Double selection does not protect the cause's own curves and products, so each replicate selects
# those again: among the best few, at a level that lets in this many false ones. Set by simulation.
_FALSE_MODIFIERS, _MAX_MODIFIER_LEVEL, _MAX_RESELECTED = 0.1, 0.05, 6
_BEYOND_DOUBT = 1e-7  # a term with such a p-value would be selected in nearly every replicate
_MAX_MODIFIERS_TRIED = 200
_MIN_ROWS_AT_VALUE = 30  # of the cause, for a coefficient of its own; a rule of thumb
_NO_OVERLAP = 1e-6  # the share of the cause's variance below which the covariates determine it
# A comparison within groups is also safe from their traits, which is worth this much variance.
_WITHIN_GROUPS_MARGIN = 1.5
# Each incomplete row is imputed so many times, or more if it stands for several rows. With two,
# imputation adds at most an eighth to a replicate's variance.
_COPIES, _COPIES_FOR_ESTIMATE, _MAX_COPIED_ROWS = 2, 40, 50_000


@dataclass(frozen=True, eq=False)
class Study:
    """The data and the question, which all replicates share."""

    dataset: Dataset
    terms: Terms
    question: Question
    has_group_levels: bool
    has_pseudo_counts: bool
    seed: int


class OutcomeModel:
    """The outcome's regression on the cause and on what predicts either of them.

    Attributes:
        adjusted_for: Those columns, sorted.
        is_within_groups: Whether it also has each group's means (Mundlak 1978).
    """

    def __init__(self, study: Study, adjustment: Adjustment, check: Callable[[], object]) -> None:
        self._study, self._adjustment, question = study, adjustment, study.question
        self._usable, self._population = _rows_by_intervention(study, adjustment)
        random = np.random.default_rng(study.seed)
        self._values = filled_at_random(study.terms, random)
        core = [question.cause, question.outcome, *question.conditions]
        forced = sorted({*adjustment.required, *question.points})
        eligible = sorted(adjustment.eligible - {*forced})
        self._is_imputed_outcome = np.isnan(study.terms.values[question.outcome])
        self._imputer: Imputer | None = None
        needed = {*core, *forced, *eligible}
        if needed & study.dataset._incomplete:
            eligible = names_in(self._main_terms(self._selector(check), forced, eligible))
            eligible = sorted({*eligible} - {*forced})
            names = list(dict.fromkeys([*core, *forced, *eligible]))
            groups = study.dataset.groups
            imputer = Imputer(study.terms, self._values, names, core, groups, random, check)
            self._imputer, self._values = imputer, imputer.values
            needed = {*names}.union(*map(imputer.predictors, imputer.missing))
            # An imputed outcome adds only noise, unless a later column tells of it.
            if question.outcome in imputer.missing and any(
                name not in (*names, *adjustment.unaffected) and name in study.terms.values
                for name in imputer.predictors(question.outcome)
            ):
                self._is_imputed_outcome = np.zeros_like(self._usable)
        self._select(self._selector(check), forced, eligible)
        if self._imputer is None:
            needed = {*core, *self.adjusted_for}
        self._values = {name: self._values[name] for name in needed}

    def _selector(self, check: Callable[[], object]) -> Selector:
        study = self._study
        weights = study.terms.weights * self._usable * ~self._is_imputed_outcome
        weights = weights * self._agreement(self._values, exact_only=True)
        cause = study.question.cause
        is_seen = ~np.isnan(study.terms.values[cause]) & (weights > 0)
        seen = study.terms.values[cause][is_seen]
        is_label = cause in study.terms.labels
        if len(np.unique(seen)) < 2 or (
            is_label and not np.isin(study.question.change, seen).all()
        ):
            raise DataError(
                f"The rows that show {study.question.outcome!r} do not have both of the values of "
                f"{cause!r} that are to be compared. Check values, given and any interventions."
            )
        return Selector(study.terms, self._values, weights, check)

    def _main_terms(self, selector: Selector, forced: list[str], eligible: list[str]) -> list[Term]:
        terms, question = self._study.terms, self._study.question
        main = [term for name in forced for term in terms.main(name)]
        kept = [(), *terms.main(question.cause), *main]
        changed = [name for name in question.conditions if name not in self._adjustment.unaffected]
        targets = list(dict.fromkeys([question.outcome, question.cause, *changed]))
        return main + selector.main_terms(kept, eligible, targets)

    def _select(self, selector: Selector, forced: list[str], eligible: list[str]) -> None:
        terms, question = self._study.terms, self._study.question
        own, main = terms.main(question.cause), self._main_terms(selector, forced, eligible)
        fixed = {name for name in question.conditions if not np.ptp(selector.values[name])}
        self.adjusted_for = tuple(sorted(set(names_in(main)) - fixed))
        kept = [(), *own]
        self._response, further = self._outcome_terms(selector, kept, main)
        for_cause = selector.further_terms([()], main, selector.linear(question.cause))
        covariates = main + list({frozenset(term): term for term in further + for_cause}.values())
        self._require_overlap(selector, covariates)
        self._terms, self._optional = kept + covariates, []
        scores = selector.fitted(self._response)
        if not question.is_slope:
            # What is given is of interest for how it changes the effect.
            self._terms += products(own, [t for name in question.points for t in terms.main(name)])
            curves = []
            if question.cause not in terms.labels:
                curves = terms.curves(question.cause)
                self._terms += self._compared_values(selector)
            offered = (curves + products(own, covariates))[:_MAX_MODIFIERS_TRIED]
            self._level = min(_MAX_MODIFIER_LEVEL, _FALSE_MODIFIERS / max(len(offered), 1))
            self._terms += selector.forward(self._terms, offered, scores, _BEYOND_DOUBT)
            self._optional = selector.forward(self._terms, offered, scores, 0.5, _MAX_RESELECTED)
        design, outcomes = selector.design(self._terms), self._response.of(selector.values)
        self._start = self._response.fit(design, outcomes, selector.weights)
        self.is_within_groups = self._study.has_group_levels and self._is_better_within_groups()

    def _compared_values(self, selector: Selector) -> list[Term]:
        """Indicators, so that each arm rests on its own rows and not on a line through all."""
        question = self._study.question
        seen, found = selector.values[question.cause], []
        for value in question.change:
            if selector.weights @ (seen == value) >= _MIN_ROWS_AT_VALUE:
                found.append(indicator(question.cause, value))
        # A cause with few values needs no more terms than its line leaves room for.
        return found[: max(len(np.unique(seen)) - 2, 0)]

    def _outcome_terms(
        self, selector: Selector, kept: list[Term], main: list[Term]
    ) -> tuple[Response, list[Term]]:
        study, name = self._study, self._study.question.outcome
        if name in study.terms.states:
            response = Response(name, Family.LOGISTIC, study.terms.states[name])
        else:
            response = Response(name, unit=float(np.abs(selector.values[name]).mean() or 1))
            if study.dataset.types[name] == "count" and not study.question.is_slope:
                response = replace(response, family=Family.POISSON)
        further = selector.further_terms(kept, main, selector.fitted(response))
        if response.family is not Family.NORMAL or study.question.is_slope:
            return response, further
        logged = selector.numeric_family(response, study.question.cause, kept + main + further)
        if logged == response or (logged.is_logged and self._values[name].min() <= 0):
            return response, further
        return logged, selector.further_terms(kept, main, selector.fitted(logged))

    def _require_overlap(self, selector: Selector, covariates: list[Term]) -> None:
        question, weights = self._study.question, selector.weights
        own = self._study.terms.main(question.cause)
        control, treated = (design_of(own, {question.cause: v}, 1)[:, 0] for v in question.change)
        design = selector.design(own)
        left = glm.residuals(selector.design([(), *covariates]), design, weights)
        # The contrast's variance is inflated without bound if the covariates determine it.
        variances = [
            (treated - control) @ np.linalg.solve(gram + 1e-9 * np.eye(len(own)), treated - control)
            for gram in ((rows * weights) @ rows.T / selector.size for rows in (design, left))
        ]
        if variances[0] < _NO_OVERLAP * variances[1]:
            raise DataError(
                f"{question.cause!r} follows from {listing(self.adjusted_for)}, so no rows that "
                "are alike in those differ in it. If some of them cannot cause "
                f"{question.outcome!r} except through it, leave them out, or pass a DAG as the "
                "method."
            )

    def _is_better_within_groups(self) -> bool:
        """Whether the groups' levels are so varied, or so tied to the cause, that they must go."""
        study, groups = self._study, self._study.dataset.groups
        assert groups is not None
        weights = study.terms.weights * self._usable * ~self._is_imputed_outcome
        design = design_of(self._terms, self._values, len(weights))
        outcomes = self._response.of(self._values)
        estimates, influences = [], []
        for rows in design, _with_group_means(design, groups, weights):
            cause = glm.residuals(np.delete(rows, 1, axis=0), rows[1], weights)
            if (squares := cause**2 @ weights) < _NO_OVERLAP * (rows[1] ** 2 @ weights):
                return False
            estimates.append(cause * outcomes @ weights / squares)
            noise = glm.residuals(rows, outcomes, weights)
            influences.append(np.bincount(groups, cause * noise * weights) / squares)
        pooled, within = influences
        differs = abs(estimates[0] - estimates[1]) > 2 * np.linalg.norm(pooled - within)  # Hausman
        return bool(differs or within @ within < _WITHIN_GROUPS_MARGIN * (pooled @ pooled))

    @property
    def description(self) -> str:
        return f"{self._response.description} regression"

    def arms(self, weights: Reals, random: np.random.Generator, *, is_estimate: bool) -> Reals:
        """The outcome under the control and under the treatment, as in an answer's `values`."""
        study, response = self._study, self._response
        rows, weights, values = self._completed(weights, random, is_estimate)
        fitted = weights * self._usable[rows]
        agreeing = (
            fitted * ~self._is_imputed_outcome[rows] * self._agreement(values, exact_only=True)
        )
        observed, *designs = self._designs(values, len(rows))
        shares = self._population_shares(values, weights * self._population[rows], fitted)
        count = len(self._terms)
        if self.is_within_groups and study.dataset.groups is not None:
            means = _with_group_means(observed[:count], study.dataset.groups[rows], fitted)[count:]
            observed, *designs = (np.insert(d, count, means, axis=0) for d in (observed, *designs))
            count += len(means)
        outcomes = response.of(values)
        if response.states and study.has_pseudo_counts:
            # Jeffreys's prior, on each arm's average row: one without events is still uncertain.
            states = response.states
            extra = np.full(2 * states, 1 / states)
            average = np.column_stack([d @ s for d, s in zip(designs, shares, strict=True)])
            observed = np.hstack([observed, average.repeat(states, axis=1)])
            outcomes = np.concatenate([outcomes, np.arange(2 * states) % states])
            agreeing = np.concatenate([agreeing, extra if is_estimate else random.gamma(extra)])
        design = observed[:count]
        fit = response.fit(design, outcomes, agreeing, self._start)
        if self._optional:
            scores, optional = response.scores(design, outcomes, fit), observed[count:]
            added = forward_selection(
                design, optional, scores, agreeing, self._level, len(optional)
            )
            used = [*range(count), *(count + place for place in added)]
            design, *designs = (rows[used] for rows in (observed, *designs))
            fit = response.fit(design, outcomes, agreeing, fit) if added else fit
        if response.states:
            pairs = zip(designs, shares, strict=True)
            return np.array([glm.state_probabilities(fit, arm) @ share for arm, share in pairs])
        return self._moments(fit[0], design, outcomes, agreeing, designs, shares)

    def _designs(self, values: Values, rows: int) -> list[Reals]:
        """Of the rows as they are, then under the control and under the treatment."""
        question, terms = self._study.question, self._terms + self._optional
        designs, fixed = [design_of(terms, values, rows)], {question.cause, *question.points}
        changed = [place for place, term in enumerate(terms) if fixed & {*names_in([term])}]
        for value in question.change:
            arm = {**values, **question.points, question.cause: value}
            designs.append(designs[0].copy())
            designs[-1][changed] = design_of([terms[place] for place in changed], arm, rows)
        return designs

    def _completed(
        self, weights: Reals, random: np.random.Generator, is_estimate: bool
    ) -> tuple[NDArray[np.intp], Reals, Values]:
        """The rows that have weight, with the incomplete ones repeated and imputed."""
        rows = np.flatnonzero(weights)
        if self._imputer is None or not self._imputer.missing:
            return rows, weights[rows], {name: own[rows] for name, own in self._values.items()}
        missing = self._imputer.missing
        is_incomplete = np.logical_or.reduce(list(missing.values()))[rows]
        wanted = np.ceil(weights[rows] * (_COPIES_FOR_ESTIMATE if is_estimate else _COPIES))
        most = max(_COPIES, _MAX_COPIED_ROWS // max(int(is_incomplete.sum()), 1))
        copies = np.where(is_incomplete, wanted.clip(1, most), 1).astype(np.intp)
        rows, weights = rows.repeat(copies), (weights[rows] / copies).repeat(copies)
        values = {name: own[rows] for name, own in self._values.items()}
        masks = {name: mask[rows] for name, mask in missing.items()}
        return rows, weights, self._imputer.completed(values, masks, weights, random)

    def _agreement(self, values: Values, *, exact_only: bool = False) -> Reals | float:
        """Of each row with what is given. The regression itself takes care of the `points`."""
        question = self._study.question
        agreement: Reals | float = math.prod(
            condition(values[name])
            for name, condition in question.conditions.items()
            if not (exact_only and name in question.points)
        )
        return agreement

    def _population_shares(self, values: Values, weights: Reals, fitted: Reals) -> list[Reals]:
        """Each row's part in the average, under the control and under the treatment."""
        question, agreement = self._study.question, self._agreement(values)
        if question.conditions.keys() <= self._adjustment.unaffected:
            masses = [weights * agreement] * 2
        else:  # the cause may change which rows agree with what is given
            terms = [t for t in self._terms if question.points.keys().isdisjoint(names_in([t]))]
            design = design_of(terms, values, len(weights))
            fit = glm.fit_glm(design, np.asarray(agreement, float), fitted, Family.LOGISTIC)
            arms: list[dict[str, Any]] = [{**values, question.cause: v} for v in question.change]
            predictors = (fit @ design_of(terms, arm, len(weights)) for arm in arms)
            masses = [weights * Family.LOGISTIC.mean(predictor) for predictor in predictors]
        if not all(mass.any() for mass in masses):
            raise DataError("Too few rows agree with given: none of them was drawn.")
        return [mass / mass.sum() for mass in masses]

    def _moments(
        self,
        fit: Reals,
        design: Reals,
        outcomes: Reals,
        weights: Reals,
        arms: list[Reals],
        shares: list[Reals],
    ) -> Reals:
        """The mean and sd of a number. Its variance is a power of its mean, by the family."""
        response, weights = self._response, weights / weights.sum()
        family = response.family
        if response.is_logged:  # Duan's smearing estimate
            family, outcomes = Family.GAMMA, np.exp(outcomes)
            fit[0] += np.log(outcomes / family.mean(fit @ design) @ weights)
        power = {Family.POISSON: 1, Family.GAMMA: 2}.get(family, 0)
        fitted = family.mean(fit @ design)
        dispersion = (outcomes - fitted) ** 2 @ weights / (fitted**power @ weights)
        found = []
        for arm, share in zip(arms, shares, strict=True):
            means = family.mean(fit @ arm)
            mean = means @ share
            found.append((mean, np.sqrt(((means - mean) ** 2 + dispersion * means**power) @ share)))
        return np.asarray(np.array(found) * response.unit)


def _rows_by_intervention(
    study: Study, adjustment: Adjustment
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The rows in which nothing after the cause was set, and those to average the effect over."""
    usable = np.ones(len(study.dataset), bool)
    untouched = usable.copy()
    for name, was_set in study.dataset.interventions.items():
        if name != study.question.cause:
            untouched &= ~was_set
            usable &= ~was_set | (name in adjustment.unaffected)
    return usable, untouched if (study.terms.weights * untouched).any() else usable


def _with_group_means(design: Reals, groups: NDArray[np.uint32], weights: Reals) -> Reals:
    sizes = np.maximum(np.bincount(groups, weights), 1e-300)
    means = [(np.bincount(groups, row * weights) / sizes)[groups] for row in design[1:]]
    return np.vstack([design, *means])
