"""From a table without a target to clusters or a density."""
