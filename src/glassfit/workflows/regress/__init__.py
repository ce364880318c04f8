"""`glassfit regress`: the model that its user specifies. workflow.py is the outline."""
