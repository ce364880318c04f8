"""A fitted model as plain data. Nothing here imports a learner, scikit-learn or Numba."""
