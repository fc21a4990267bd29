"""Tractable networks: the model and its learner."""

__all__: list[str] = []
