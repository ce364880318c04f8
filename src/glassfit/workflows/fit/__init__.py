"""The workflow of `fit`. workflow.py is its outline."""
