"""A table with every type of column, and networks of every kind of node fitted to it."""

import functools

import numpy as np
import pandas as pd

import pgmkit as pk

DAG = pk.DAG(
    ["sex", "age", "weight", "ill", "diet", "visits"],
    [
        *[("sex", "weight"), ("age", "weight"), ("weight", "ill"), ("age", "diet")],
        *[("sex", "diet"), ("ill", "visits"), ("diet", "visits"), ("age", "visits")],
    ],
)
SPLIT_DAG = pk.DAG(
    ["sex", "diet", "age", "weight"],
    [("sex", "diet"), ("sex", "weight"), ("diet", "weight"), ("age", "weight"), ("diet", "age")],
)


def mixed_frame(rows=600, seed=0):
    random = np.random.default_rng(seed)
    farm = random.integers(8, size=rows)
    offsets = random.normal(size=(4, 8))[:, farm]
    male, age = random.random(rows) < 0.5, random.normal(40, 10, rows)
    weight = 50 + 9 * male + 0.4 * age + 3 * offsets[0] + random.normal(0, 4, rows)
    ill = random.logistic(size=rows) < (weight - 70) / 6 + offsets[1]
    tastes = np.array([0 * age, (age - 40) / 10 + offsets[2], male - 0.5 + offsets[2]])
    diet = (tastes + random.gumbel(size=(3, rows))).argmax(axis=0)
    visits = random.poisson(np.exp(ill + 0.5 * (diet == 1) + age / 30 + offsets[3] / 2))
    return pd.DataFrame(
        {
            "sex": np.where(male, "m", "f"),
            "age": age,
            "weight": weight,
            "ill": ill,
            "diet": np.array(["fish", "meat", "plants"])[diet],
            "visits": visits,
            "farm": [f"farm {number}" for number in farm],
        }
    )


def mixed_data(frame, **options):
    return pk.Dataset(frame, types={"visits": "count"}, groups="farm", **options)


@functools.cache
def fitted(kind):
    data = mixed_data(mixed_frame())
    if kind == "conditional_gaussian":
        return pk.fit(SPLIT_DAG, data, local_model=kind)
    if kind == "grouped":
        return pk.fit(DAG, data, random_intercept=True)
    if kind == "discretised":
        return pk.fit(DAG, pk.discretise(data, bins={"age": 3, "visits": 2}), score="bic")
    return pk.fit(DAG, data, local_model=kind, score="bic")


KINDS = ["auto", "additive", "conditional_gaussian", "grouped", "discretised"]
