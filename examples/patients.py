"""Writes patients.csv: invented patients, with the kinds of column that real tables have."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 3000
random = np.random.default_rng(0)

age = (18 + 72 * random.beta(2, 2.2, ROWS)).round().astype(int)
sex = random.choice(["female", "male"], ROWS)
smoker = random.logistic(size=ROWS) < -1.2 + 0.6 * (sex == "male") - ((age - 40) / 30) ** 2
bmi = random.lognormal(3.3 - ((age - 58) / 90) ** 2 - 0.05 * smoker, 0.15).round(1)
frailty = (age - 50) / 15 + 1.2 * smoker + ((bmi - 24) / 9) ** 2
health = 5 - np.digitize(frailty + random.logistic(size=ROWS), [-1.5, 0.3, 2, 3.8])
visits = random.negative_binomial(1.5, 1 / (1 + np.exp(2.4 - 0.5 * health)))
cost = (visits * random.lognormal(4.5 + 0.5 * (health < 3), 0.5, ROWS)).round(2)

table = pd.DataFrame(
    {
        "age": age,
        "sex": sex,
        "smoker": np.where(smoker, "yes", "no"),
        "bmi": np.where(random.random(ROWS) < 0.04, np.nan, bmi),
        "health": health,
        "visits": visits,
        "cost": cost,
    }
)
table.to_csv(Path(__file__).with_suffix(".csv"), index=False)
