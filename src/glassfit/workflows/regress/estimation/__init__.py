"""Generalised linear models on the exact least-squares solver: arrays in, arrays out."""
