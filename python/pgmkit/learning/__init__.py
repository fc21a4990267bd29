"""The learners: structures, averages over them, Markov networks and tractable networks."""
