"""Bayesian network classifiers for scikit-learn."""

from pgmkit.base.extras import require_extra

require_extra("sklearn")

from pgmkit.sklearn.classifiers import TAN, NaiveBayes, NetworkClassifier  # noqa: E402

__all__ = ["TAN", "NaiveBayes", "NetworkClassifier"]
