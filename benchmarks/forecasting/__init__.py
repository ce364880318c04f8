"""`glassfit.forecast` beside its peers, on competition series and on made-up shops."""
