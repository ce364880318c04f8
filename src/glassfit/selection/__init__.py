"""Splits, scores, the search over families, and the choice."""
