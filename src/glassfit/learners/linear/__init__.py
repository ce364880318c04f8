"""Learners that are linear in a basis φ(x)."""
