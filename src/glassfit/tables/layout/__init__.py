"""From a grid of cells to the table's header and body."""
