"""Printers of a model's expression."""
