"""The reports of `cluster` and `density`."""
