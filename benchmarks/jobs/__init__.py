"""Each module lists its `JOBS`, which `python -m benchmarks.growth` finds."""
