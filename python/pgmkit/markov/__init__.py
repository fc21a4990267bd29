"""Markov networks: the model and its learners."""

__all__: list[str] = []
