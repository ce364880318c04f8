"""scikit-learn's interface to the learners. Nothing on the path of `glassfit.fit` imports it."""
