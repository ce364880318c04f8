"""From a file to a typed table to a numeric matrix, and back to a file."""
