"""Tractable networks: the model and its learner."""
