"""Open a file of format 1."""
