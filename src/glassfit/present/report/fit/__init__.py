"""A table model's report, its scores on a later table, and its JSON."""
