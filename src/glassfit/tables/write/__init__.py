"""From a table and its added columns to a file."""
