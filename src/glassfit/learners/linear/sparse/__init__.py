"""Linear models under an L1 penalty, which sets coefficients to exactly 0."""
