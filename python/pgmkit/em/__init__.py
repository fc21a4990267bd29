"""Learning from tables with gaps. Models build on this package, so it imports none here."""
