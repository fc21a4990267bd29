"""Regression scores straight from their definitions, and tables to try them on."""

import math

import numpy as np

import pgmkit as pk
from pgmkit._core import score as core
from pgmkit.base.context import Context
from pgmkit.learning.structure.regression_source import regression_source

LOG_2PI = math.log(2 * math.pi)
RATE = 5e-5
TYPES = {
    "x": "continuous",
    "flag": "categorical",
    "events": "count",
    "kind": "categorical",
    "y": "continuous",
    "noise": "continuous",
    "coin": "categorical",
}


def mixed_columns(rows, seed, offsets=0.0):
    """Columns of `TYPES`. `offsets` shifts each row's linear predictors."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    flag = (x + offsets + random.logistic(size=rows) > 0).astype(int)
    events = random.poisson(np.exp(0.3 * x + 0.5 * flag + 0.5 * offsets))
    utilities = np.column_stack([0 * x, x + offsets, 0.3 * events - flag + offsets])
    kind = (utilities + random.gumbel(size=(rows, 3))).argmax(axis=1)
    y = 50 + 4 * (x + (kind == 2) + offsets + random.normal(size=rows))
    others = {"noise": random.normal(size=rows), "coin": random.integers(2, size=rows)}
    return {"x": 3 * x + 7, "flag": flag, "events": events, "kind": kind, "y": y, **others}


def source_of(data, score, random_intercept=False):
    score = pk.scores.BY_NAME[score]()
    return regression_source(
        data, data.names, score, random_intercept=random_intercept, omitted=set()
    )


def native_scores(data, families, score, *, random_intercept=False, threads=1):
    place = data.names.index
    numbered = [(place(child), sorted(map(place, parents))) for child, parents in families]
    source = source_of(data, score, random_intercept)
    return core.score_families(source, numbered, core.StructurePrior([], []), Context(threads))


def native_score(data, child, parents, score, **options):
    return native_scores(data, [(child, parents)], score, **options)[0]


def terms_of(data, name, *, standardise=True):
    if name in data.states:
        return np.eye(len(data.states[name]))[data.codes(name)][:, 1:]
    values = data.values(name)
    if standardise and data.types[name] == "continuous":
        values = (values - values.mean()) / values.std(ddof=1)
    return values[:, None]


def design_of(data, parents, **options):
    return np.hstack([np.ones((len(data), 1)), *(terms_of(data, x, **options) for x in parents)])


def rows_given(kind, response, predictors):
    """Each row's log-likelihood, and its first two derivatives by an offset."""
    if kind == "count":
        counts, means = response[:, 0], np.exp(predictors[:, 0])
        factorials = np.array([math.lgamma(count + 1) for count in counts])
        return counts * predictors[:, 0] - means - factorials, counts - means, -means
    normaliser = np.logaddexp.reduce(predictors, axis=1, initial=0)
    baseline = np.exp(-normaliser)
    values = (response * predictors).sum(axis=1) - normaliser
    return values, response.sum(axis=1) - (1 - baseline), -baseline * (1 - baseline)


def log_likelihood_function(data, child, parents, groups):
    """Of the coefficients and then the logs of the precisions, and the numbers of each."""
    design, response, kind = design_of(data, parents), terms_of(data, child), data.types[child]
    size = design.shape[1] * response.shape[1]

    def normal(point):
        residuals, variance = response[:, 0] - design @ point[:size], math.exp(-point[size])
        if groups is None:
            return -(residuals**2 / variance + math.log(variance) + LOG_2PI).sum() / 2
        total = 0
        for part in (residuals[groups == group] for group in np.unique(groups)):
            covariance = variance * np.eye(len(part)) + math.exp(-point[-1])
            total -= part @ np.linalg.solve(covariance, part) + np.linalg.slogdet(covariance)[1]
        return (total - len(residuals) * LOG_2PI) / 2

    def generalised(point):
        predictors = design @ point[:size].reshape(response.shape[1], -1).T
        if groups is None:
            return rows_given(kind, response, predictors)[0].sum()
        precision, offsets = math.exp(point[-1]), np.zeros(groups.max() + 1)
        while True:
            rows = rows_given(kind, response, predictors + offsets[groups, None])
            values, slopes, bends = (np.bincount(groups, part) for part in rows)
            step = (slopes - precision * offsets) / (precision - bends)
            if abs(step).max() < 1e-12:
                return (values - (precision * offsets**2 + np.log1p(-bends / precision)) / 2).sum()
            offsets += step.clip(-1, 1)

    is_normal = kind == "continuous"
    return normal if is_normal else generalised, size, is_normal + (groups is not None)


def differences(function, point, step=1e-3):
    """The gradient, and minus the Hessian."""
    moves = step * np.eye(len(point))
    gradient = [(function(point + a / 20) - function(point - a / 20)) * 10 / step for a in moves]
    hessian = np.zeros_like(moves)
    for i, j in zip(*np.tril_indices(len(point)), strict=True):
        along, across = moves[i] + moves[j], moves[i] - moves[j]
        twice = function(point + across) + function(point - across)
        twice -= function(point + along) + function(point - along)
        hessian[i, j] = hessian[j, i] = twice / (4 * step**2)
    return np.array(gradient), hessian


def maximiser(function, size):
    point = np.zeros(size)
    for _ in range(100):
        gradient, hessian = differences(function, point)
        values, vectors = np.linalg.eigh(hessian)
        step = vectors @ (gradient @ vectors / abs(values))
        step /= max(1, abs(step).max())
        while function(point + step) < function(point) - 1e-9:
            step /= 2
        point = point + step
        if abs(step).max() < 1e-5:
            return point
    raise AssertionError("the reference did not converge")


def slow_score(data, child, parents, score, groups=None):
    """The score "loglik" or "laplace", by numerical derivatives."""
    log_likelihood, size, precisions = log_likelihood_function(data, child, parents, groups)
    if score == "loglik":
        scale = data.values(child).std(ddof=1) if data.types[child] == "continuous" else 1
        best = log_likelihood(maximiser(log_likelihood, size + precisions))
        return best - len(data) * math.log(scale)

    def joint(point):
        normal = -(point[:size] ** 2 / 1000 + math.log(1000) + LOG_2PI).sum() / 2
        return log_likelihood(point) + normal + (math.log(RATE) - RATE * np.exp(point[size:])).sum()

    mode = maximiser(joint, size + precisions)
    units = np.concatenate([np.ones(size), np.exp(mode[size:])])

    def in_precisions(shares):
        return joint(np.concatenate([shares[:size], mode[size:] + np.log(shares[size:])]))

    hessian = differences(in_precisions, np.concatenate([mode[:size], np.ones(precisions)]))[1]
    log_determinant = np.linalg.slogdet(hessian / np.outer(units, units))[1]
    return joint(mode) + (len(mode) * LOG_2PI - log_determinant) / 2
