"""A forecast's report."""
