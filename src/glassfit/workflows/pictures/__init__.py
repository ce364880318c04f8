"""A classifier from a folder of pictures. `workflow.py` is the outline."""
