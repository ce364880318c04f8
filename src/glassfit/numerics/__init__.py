"""Row blocks, threads, compiled kernels, distances and separability."""
