"""The perceptron, and what its run proves."""
