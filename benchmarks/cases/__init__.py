"""Each module here lists its `CASES`."""
