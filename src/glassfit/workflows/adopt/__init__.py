"""Put a fit that an estimator made on record as a `TableModel`."""
