"""One package for each command that learns from a table, and the checks that they share."""
