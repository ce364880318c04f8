"""The family `mlp`: a committee of networks."""
