"""The family `additive`, and the fit that it shares with the additive estimators."""
