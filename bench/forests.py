"""The black boxes that networks are held against on real tables, and the measures of error."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, model_selection

_MISSFOREST_ROUNDS = 3


def is_label(column: Any) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_matrix(rows: Any, model: Any) -> Any:
    """The model frame's columns as numbers, with labels as their codes there."""
    columns = [
        column.cat.categories.get_indexer(rows[name].astype(str))
        if is_label(column)
        else rows[name]
        for name, column in model.items()
    ]
    return np.array(columns, float).T


def _forest(for_label: bool, trees: int) -> Any:
    kind = ensemble.RandomForestClassifier if for_label else ensemble.RandomForestRegressor
    return kind(n_estimators=trees, min_samples_leaf=3, max_features=0.5, random_state=0)


def forest_answer(train: Any, test: Any, target: str) -> Any:
    """Each test row's mean, or its probability of each label."""
    inputs, column = train.drop(columns=target), train[target]
    known, asked = as_matrix(inputs, inputs), as_matrix(test, inputs)
    if not is_label(column):
        return _forest(False, 100).fit(known, column).predict(asked)
    fitted = _forest(True, 100).fit(known, column.cat.codes)
    return fitted.predict_proba(asked) @ np.eye(len(column.cat.categories))[fitted.classes_]


def relative_error(answer: Any, truth: Any) -> float:
    """Root mean squared error, for labels on their indicators, over that of a constant."""
    values = (pd.get_dummies(truth) if is_label(truth) else truth).to_numpy(float)
    spread = np.linalg.norm(values - values.mean(axis=0))
    return float(np.linalg.norm(answer - values) / max(float(spread), 1e-6))


def missforest(frame: Any, hidden: Any) -> Any:
    """Stekhoven & Bühlmann (2012): each column in turn is filled by a forest on the others."""
    cells = as_matrix(frame, frame)
    labels = [is_label(column) for _, column in frame.items()]
    for place, for_label in enumerate(labels):
        seen = pd.Series(cells[~hidden[:, place], place])
        cells[hidden[:, place], place] = seen.mode()[0] if for_label else seen.mean()
    for place in list(range(len(labels))) * _MISSFOREST_ROUNDS:
        rows, inputs = hidden[:, place], np.delete(cells, place, axis=1)
        fitted = _forest(labels[place], 50).fit(inputs[~rows], cells[~rows, place])
        cells[rows, place] = fitted.predict(inputs[rows])
    return cells


def filling_errors(filled: Any, frame: Any, hidden: Any) -> list[float]:
    """Of each column, over that of filling in its mode or mean."""
    errors = []
    for guesses, truth, rows, name in zip(
        filled.T, as_matrix(frame, frame).T, hidden.T, frame, strict=True
    ):
        if is_label(frame[name]):
            unusual = rows.sum() - pd.Series(truth[rows]).value_counts().max()
            errors.append(np.sum(guesses[rows] != truth[rows]) / max(unusual, 1))
        else:
            errors.append(np.sqrt(np.mean((guesses - truth)[rows] ** 2)) / truth.std())
    return errors


def detection_auc(sampled: Any, real: Any) -> float:
    """How well boosted trees tell the two apart, by cross-validation. 0.5 is not at all."""
    cells = np.concatenate([as_matrix(rows, real) for rows in (sampled, real)])
    is_real = np.arange(len(cells)) >= len(sampled)
    judge = ensemble.HistGradientBoostingClassifier(max_iter=50, random_state=0)
    aucs = model_selection.cross_val_score(judge, cells, is_real, cv=3, scoring="roc_auc")
    return float(aucs.mean())
