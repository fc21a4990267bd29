"""What the classifiers share: scikit-learn's protocol, on a fitted network."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from pgmkit import priors
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import DataError
from pgmkit.base.options import real_number
from pgmkit.base.warn import collected, warn
from pgmkit.data import Dataset
from pgmkit.data.advice import advising_dataset
from pgmkit.data.encoding import Encoding
from pgmkit.data.rows import NewRows
from pgmkit.data.table import Reals, Table
from pgmkit.inference.calls import Call, Options
from pgmkit.models.bayesian import BayesianNetwork
from pgmkit.models.bayesian.fitting import DEFAULT_PRIOR
from pgmkit.sklearn.inputs import as_classes, labelled_rows, open_features, read_training, renamed
from pgmkit.sklearn.parameters import with_spreads
from pgmkit.sklearn.single_row import SingleRow

Alpha = float | priors.Prior | Literal["auto"]
Types = str | Mapping[Any, str] | None


class Classifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A kind of classifier says how to learn its network."""

    alpha: Alpha
    types: Types
    unseen: str
    threads: int | None

    @abstractmethod
    def _learn(self, data: Dataset, target: str, prior: priors.Prior | None) -> BayesianNetwork: ...

    @documented
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labelled rows, whose features may have missing values.

        A feature without any value is left out, with a warning.

        Args:
            {X, y}
            sample_weight: The frequency weight of each row. The default is 1, or the weights of a
                `Dataset`. Rows of weight zero are dropped. Weights that sum to 1, as those of
                boosting do, are scaled to average 1. If some features are numeric, so are any
                weights that average less than 1.

        Returns:
            This classifier, fitted.

        Raises:
            {OptionError, DataError}

        Examples:
            >>> import pgmkit as pk
            >>> pk.sklearn.NaiveBayes().fit([["rain"], ["sun"]], [0, 1]).classes_.tolist()
            [0, 1]
        """
        prior = _prior(self.alpha)
        Call(self._options())  # to check them
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        sample_weight = _weights(X, sample_weight)
        features, is_named = open_features(X)
        data, target, classes = read_training(features, y, sample_weight, self.types)
        # Collinear terms and the like matter to whoever reads coefficients, not to predictions.
        with collected() as notes:
            network = with_spreads(self._learn(data, target, prior), data)
        warn(note for note in notes if {"EM", "time_limit"} & set(note.split()))
        dag = network.dag
        read = data._with(**X._reading) if isinstance(X, Dataset) else data
        encoding = Encoding.of(read, dag.nodes, grouped=False, neighbours=dag.markov_blanket)
        network = BayesianNetwork(*network._contents()._replace(encoding=encoding))

        self.network_, self.target_, self.classes_ = network, target, classes
        self.notes_, self.n_features_in_ = tuple(notes), len(features.names)
        self._names = features.names
        self._single_row = SingleRow(network, features.names, is_named)
        if is_named:
            self.feature_names_in_ = np.array(features.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @documented
    def update(self, X: Any, y: Any) -> Self:
        """Add complete rows to the classifier, without changing its graph.

        The rows may bring new states and classes. This classifier is unchanged, so other threads
        may go on using it.

        Args:
            {X, y}

        Returns:
            The new classifier.

        Raises:
            {NotFittedError, DataError}

        Examples:
            >>> import pgmkit as pk
            >>> model = pk.sklearn.NaiveBayes().fit([["rain"], ["sun"], ["sun"]], [0, 1, 1])
            >>> model.update([["snow"]], [2]).classes_.tolist()
            [0, 1, 2]
        """
        network = self._fitted_network()
        if _weights(X, None) is not None:
            raise DataError("A classifier's update takes no weights. Use network_.update for them.")
        features = self._aligned(X)
        used = [name for name in network.types if name != self.target_]
        rows = labelled_rows(features, used, y, self.target_)
        updated = copy.copy(self)
        updated.network_ = network.update(rows, threads=self.threads)
        updated.classes_ = as_classes(updated.network_.states[self.target_], self.classes_.dtype)
        updated._single_row = SingleRow(
            updated.network_, self._names, hasattr(self, "feature_names_in_")
        )
        return updated

    @documented
    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's most probable class.

        Args:
            {X}

        Returns:
            An array with one of `classes_` for each row.

        Raises:
            {NotFittedError, DataError}

        Examples:
            >>> import pgmkit as pk
            >>> model = pk.sklearn.NaiveBayes().fit([["rain"], ["sun"], ["sun"]], [0, 1, 1])
            >>> model.predict([["sun"], ["rain"]]).tolist()
            [1, 0]
        """
        best = self._weigh(X, as_logs=True).argmax(axis=1)
        return np.asarray(self.classes_.take(best))

    @documented
    def predict_proba(self, X: Any) -> Reals:
        """The probability of each class for each row, with missing values summed out.

        This is exact for categorical and conditional Gaussian networks, unless a row has very many
        missing values. Where sampling is needed, there is a warning.

        Args:
            {X}

        Returns:
            An array of rows by classes.

        Raises:
            {NotFittedError, DataError}

        Examples:
            >>> import pgmkit as pk
            >>> model = pk.sklearn.NaiveBayes().fit([["rain"], ["sun"], ["sun"]], [0, 1, 1])
            >>> model.predict_proba([["sun"]]).round(2).tolist()
            [[0.23, 0.77]]
        """
        return self._weigh(X, as_logs=False)

    @documented
    def predict_log_proba(self, X: Any) -> Reals:
        """The logs of `predict_proba`, finite even where that underflows.

        Args:
            {X}

        Returns:
            An array of rows by classes.

        Raises:
            {NotFittedError, DataError}

        Examples:
            >>> import pgmkit as pk
            >>> model = pk.sklearn.NaiveBayes().fit([["rain"], ["sun"], ["sun"]], [0, 1, 1])
            >>> model.predict_log_proba([["sun"]]).round(2).tolist()
            [[-1.48, -0.26]]
        """
        logs = self._weigh(X, as_logs=True)
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        return logs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _options(self) -> Options:
        return {"unseen": self.unseen, "threads": self.threads, "progress": False}

    def _fitted_network(self) -> BayesianNetwork:
        if not hasattr(self, "network_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self.network_

    def _weigh(self, X: Any, *, as_logs: bool) -> Reals:
        network = self._fitted_network()
        with Call(self._options()) as call:
            batch = self._single_row.read(X)
            if batch is None:
                table: Any = self._aligned(X)
                with advising_dataset():
                    batch = network._batch(NewRows(table), None, call, ignored=self.target_)
            target = network._variables.index[self.target_]
            return network._marginal(target, batch, call, as_logs=as_logs)

    def _aligned(self, X: Any) -> Table:
        """Columns are matched by name if both tables have names, and otherwise by position."""
        table, is_named = open_features(X)
        if is_named and hasattr(self, "feature_names_in_"):
            table.require(self._names, "the table that was fitted")
            return table
        if len(table.names) != self.n_features_in_:
            raise DataError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return renamed(table, self._names)


def _weights(X: Any, sample_weight: Any) -> Any:
    if not isinstance(X, Dataset):
        return sample_weight
    if X.interventions:
        raise DataError("A classifier takes no interventions. Use pgmkit.learn for them.")
    return X.weights if sample_weight is None else sample_weight


def _prior(alpha: object) -> priors.Prior | None:
    if isinstance(alpha, str) and alpha == "auto":
        return DEFAULT_PRIOR
    if isinstance(alpha, priors.Prior):
        return alpha
    pseudo_count = real_number("alpha", alpha, allow_zero=True)
    return priors.Dirichlet(pseudo_count) if pseudo_count else None
