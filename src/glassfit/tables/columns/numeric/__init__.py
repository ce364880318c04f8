"""The meanings of cells that are written as numbers."""
