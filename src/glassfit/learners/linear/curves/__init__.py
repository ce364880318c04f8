"""Least squares on polynomials, splines and growth curves."""
