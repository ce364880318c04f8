"""The warning of a fit that stopped short. It is kept apart because it imports scikit-learn."""

from sklearn import exceptions

from glassfit.core.diagnostics import GlassfitWarning


class ConvergenceWarning(GlassfitWarning, exceptions.ConvergenceWarning):
    """A filter for glassfit's warnings meets it, as does one for scikit-learn's of this name."""
