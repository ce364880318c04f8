"""From bytes, or a Python object, to a grid of cells."""
