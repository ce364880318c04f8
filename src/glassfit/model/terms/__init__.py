"""The kinds of term that a model adds up."""
