"""From the text of a formula to a design matrix. Nothing in it is ever run as Python."""
