"""Distributions, links and inference, written once for every workflow."""
