"""Made-up tables with known effects, and how well each learner recovers them."""
