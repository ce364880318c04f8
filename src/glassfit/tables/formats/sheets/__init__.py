"""Workbooks: their sheets, and what a sheet holds beside its values."""
