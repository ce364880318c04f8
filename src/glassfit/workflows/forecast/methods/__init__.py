"""The ways to forecast. Each sees a `History`, which ends at the origin, and gives a `Path`."""
