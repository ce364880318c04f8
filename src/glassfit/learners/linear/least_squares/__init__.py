"""Least squares and ridge regression, solved to the last digit."""
