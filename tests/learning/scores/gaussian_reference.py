"""Slow scores of normal children, straight from the rows, and tables to try them on."""

import functools
import itertools
import math

import numpy as np

import pgmkit as pk
from pgmkit._core import score as native_score
from pgmkit.graph.knowledge import NO_KNOWLEDGE
from pgmkit.learning.structure.objective import Objective
from pgmkit.options.local_models import LocalModel
from pgmkit.scores import checked_score


def linear_table(columns, rows, seed, density=0.4):
    """Columns x0, x1, ..., each linear in some of those before it."""
    random = np.random.default_rng(seed)
    table = {}
    for index in range(columns):
        values = random.normal(size=rows)
        for earlier in table.values():
            if random.random() < density:
                values += random.choice([-1, 1]) * random.uniform(0.4, 1) * earlier
        table[f"x{index}"] = values
    return table


def mixed_table(rows, seed):
    random = np.random.default_rng(seed)
    two, three = random.integers(2, size=rows), random.integers(3, size=rows)
    x = random.normal(size=rows) + two
    y = (three - 1) * x + random.normal(size=rows) * (1 + two)
    flag = random.random(rows) < 1 / (1 + np.exp(-y))
    return {
        "two": np.array(["a", "b"])[two],
        "three": np.array(["p", "q", "r"])[three],
        "flag": np.where(flag, "yes", "no"),
        "x": x,
        "y": y,
        "z": x - y + random.normal(size=rows),
    }


def rows_where(table, mask):
    return {name: values[mask] for name, values in table.items()}


def log_likelihood(table, child, parents):
    """Also returns the number of parameters."""
    y = table[child]
    design = [np.ones(len(y))]
    for values in map(table.get, parents):
        is_text = values.dtype.kind == "U"
        design += [values == state for state in np.unique(values)[1:]] if is_text else [values]
    matrix = np.column_stack(design)
    residuals = y - matrix @ np.linalg.lstsq(matrix, y, rcond=None)[0]
    return -len(y) / 2 * (math.log(2 * math.pi * np.mean(residuals**2)) + 1), len(design) + 1


def bic(table, child, parents):
    value, parameters = log_likelihood(table, child, parents)
    return value - parameters * math.log(len(table[child])) / 2


def conditional_bic(table, child, parents):
    splits = [parent for parent in parents if table[parent].dtype.kind == "U"]
    numeric = [parent for parent in parents if parent not in splits]
    rows = len(table[child])
    cells = np.array(["".join(table[parent][row] for parent in splits) for row in range(rows)])
    total = sum(
        log_likelihood(rows_where(table, cells == cell), child, numeric)[0] for cell in set(cells)
    )
    configurations = math.prod(len(set(table[parent])) for parent in splits)
    return total - configurations * (len(numeric) + 2) * math.log(rows) / 2


def bge(table, child, parents, mean_ess=1.0, precision_ess=1.0):
    """Predicts each row from those before it, by Student's t."""

    def evidence(names):
        if not names:
            return 0.0
        rows, size = np.column_stack([table[name] for name in names]), len(names)
        mean, weight, freedom, total = rows.mean(axis=0), mean_ess, precision_ess + 2, 0.0
        scatter = np.eye(size) * mean_ess * precision_ess / (mean_ess + 1)
        for row in rows:
            shape, gap = scatter * (weight + 1) / weight, row - mean
            total += math.lgamma((freedom + size) / 2) - math.lgamma(freedom / 2)
            total -= (size * math.log(math.pi) + np.linalg.slogdet(shape)[1]) / 2
            total -= (freedom + size) / 2 * math.log1p(gap @ np.linalg.solve(shape, gap))
            scatter = scatter + np.outer(gap, gap) * weight / (weight + 1)
            mean, weight, freedom = mean + gap / (weight + 1), weight + 1, freedom + 1
        return total

    return evidence([*parents, child]) - evidence(parents)


def best_total(names, local_score):
    """Tries every order, and for each node every set of the nodes before it."""
    score = functools.cache(local_score)

    def best(child, earlier):
        sets = (itertools.combinations(sorted(earlier), size) for size in range(len(earlier) + 1))
        return max(score(child, parents) for parents in itertools.chain(*sets))

    return max(
        sum(best(child, order[:place]) for place, child in enumerate(order))
        for order in itertools.permutations(names)
    )


def neighbour_scores(data, child, parents, score, model="auto", min_gain=-math.inf):
    """What a search sees: the family's score, and by name the score with that parent toggled."""
    data = pk.Dataset(data)
    objective = Objective(
        data, data.names, checked_score(score), None, NO_KNOWLEDGE, 1, LocalModel(model)
    )
    numbered = sorted(objective.index[parent] for parent in parents)
    present, others = native_score.score_neighbours(
        objective.source, objective.index[child], numbered, min_gain, 1
    )
    return present, {n: value for n, value in zip(data.names, others, strict=True) if n != child}
