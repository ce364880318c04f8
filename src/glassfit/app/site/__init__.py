"""`glassfit app`: pages that ask, call `api`, and show."""
