"""`evaluate` and `compare`: finished models against a table that has the target."""
