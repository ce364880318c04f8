"""The family `additive`, and its estimators."""
