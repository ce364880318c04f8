"""Training any network by gradient descent."""
