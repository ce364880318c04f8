"""What a fitted model says of rows: predictions, cautions, drift, contributions and reasons."""
