"""The workflow of `density`."""
