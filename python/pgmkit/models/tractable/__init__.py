"""Tractable networks."""
