"""From a column's cells to typed values."""
