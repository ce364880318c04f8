"""Lessons that show each learner at work."""
