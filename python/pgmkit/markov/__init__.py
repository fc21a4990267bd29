"""Markov networks: the model and its learners."""
