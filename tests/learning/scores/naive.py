"""Slow textbook scores, and random tables to try them on."""

import math
from collections import Counter

import numpy as np
from hypothesis import strategies as st

import pgmkit as pk

SCORES = ["loglik", "aic", "bic", "mdl", "k2", "bdeu", "bds", "dirichlet_mixture"]


def naive_score(data, child, parents, score, ess=1.0):
    weights = np.ones(len(data)) if data.weights is None else data.weights
    columns = [data.codes(name).tolist() for name in (*parents, child)]
    joint, margin = Counter(), Counter()
    for *cell, weight in zip(*columns, weights.tolist(), strict=True):
        if weight > 0:
            joint[tuple(cell)] += weight
            margin[tuple(cell[:-1])] += weight
    states = len(data.states[child])
    configurations = math.prod(len(data.states[parent]) for parent in parents)
    if score == "dirichlet_mixture":
        return _dirichlet_mixture(joint, margin) - ((configurations - 1) * states / 32768) ** 2 * (
            states > 1
        )
    if score in ("k2", "bdeu", "bds"):
        spread = len(margin) if score == "bds" else configurations
        prior = 1 if score == "k2" else ess / (spread * states)
        return sum(math.lgamma(n + prior) - math.lgamma(prior) for n in joint.values()) - sum(
            math.lgamma(n + states * prior) - math.lgamma(states * prior) for n in margin.values()
        )
    fit = sum(n * math.log(n / margin[cell[:-1]]) for cell, n in joint.items())
    per_parameter = {"loglik": 0, "aic": 1}.get(score, math.log(weights.sum()) / 2)
    naming = len(parents) * math.log(len(data.names)) if score == "mdl" else 0
    return fit - per_parameter * configurations * (states - 1) - naming


def _dirichlet_mixture(joint, margin):
    """The formula of docs/methods/scores.md."""

    def rising(prior, count):
        return math.lgamma(prior + count) - math.lgamma(prior)

    def marginal_likelihood(cells, rows, size, centre):
        above = sum(rising(size * centre[cell[-1]], n) for cell, n in cells.items())
        return above - sum(rising(size, n) for n in rows)

    def log_mean(logs):
        return float(np.logaddexp.reduce(logs)) - math.log(len(logs))

    own = Counter()
    for cell, n in joint.items():
        own[cell[-1:]] += n
    total, seen = sum(own.values()), len(own)
    uniform = {state: 1 / seen for (state,) in own}
    shares = {state: n / total for (state,), n in own.items()}
    logs = [marginal_likelihood(own, [total], seen * 4.0**k, uniform) for k in range(-2, 5)]
    alone = log_mean([*logs, -total * math.log(seen)])
    if len(margin) == 1:
        return alone
    regret = sum(n * math.log(n / total) for n in own.values()) - alone
    logs = [marginal_likelihood(joint, margin.values(), size, uniform) for size in (0.25, 1, 4)]
    for size in (1, 4, 16, 64, 256):
        effect = (max(total / len(margin), 1) + size) / (1 + size)
        cost = max(regret - (seen - 1) / 2 * math.log(effect), 0)
        logs.append(marginal_likelihood(joint, margin.values(), size, shares) - cost)
    return log_mean(logs)


def random_table(seed, rows, states, weights=None):
    """Skewed columns, each partly a function of two earlier ones."""
    random = np.random.default_rng(seed)
    codes = {}
    for index, count in enumerate(states):
        column = random.choice(count, rows, p=random.dirichlet(np.full(count, 0.7)))
        if codes:
            first, second = (codes[f"c{k}"] for k in random.integers(index, size=2))
            column = np.where(random.random(rows) < 0.5, (first + 2 * second) % count, column)
        codes[f"c{index}"] = column
    known = {name: range(count) for name, count in zip(codes, states, strict=True)}
    row_weights = {
        None: None,
        "whole": random.integers(0, 6, rows) + 2 * (np.arange(rows) == 0),
        "large": random.integers(1, 10**5, rows),
        "real": random.random(rows) * 3 + 2 * (np.arange(rows) == 0),
    }[weights]
    return pk.Dataset(codes, states=known, weights=row_weights)


def tables(*, rows=(1, 300), columns=(2, 7), states=(1, 2, 2, 2, 3, 3, 5), weights=(None,)):
    return st.builds(
        random_table,
        st.integers(0, 2**32),
        st.integers(*rows),
        st.lists(st.sampled_from(states), min_size=columns[0], max_size=columns[1]),
        st.sampled_from(weights),
    )
