"""Units and networks."""
