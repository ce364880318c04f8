"""The workflow of `forecast`: a calendar, series on it, candidates, backtests and a choice."""
