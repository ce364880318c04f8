"""Arithmetic on a table's columns, as a tree that can be evaluated or printed."""
