"""Learning tractable networks."""
