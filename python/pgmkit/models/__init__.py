"""The kinds of fitted model, and the queries that they share."""
