"""Learning Markov networks."""
