"""A model as a workbook of live formulas."""
