"""Learning from data with missing values. Models build on this package, so it imports none here."""
