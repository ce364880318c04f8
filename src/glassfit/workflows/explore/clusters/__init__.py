"""The workflow of `cluster`."""
