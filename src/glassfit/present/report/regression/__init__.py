"""The report of `regress`."""
