"""Markov networks."""
