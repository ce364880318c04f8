"""Splits, scores, each family's path, the choice among them and checks on the data."""
