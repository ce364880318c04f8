"""The reports of `evaluate` and `compare`."""
