"""Descent methods."""

from glassfit.optimize.descent import Descent, DescentCertificate, DivergenceError, gradient_descent

__all__ = ["Descent", "DescentCertificate", "DivergenceError", "gradient_descent"]
