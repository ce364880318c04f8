"""Findings: signs of trouble in a table or a model."""
