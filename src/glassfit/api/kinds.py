"""Where each kind of record in a model file has its class.

A class is known to `storage` once its module is imported. The modules are listed here in groups,
the lightest first, less those that they import anyway. A file imports only as many groups as it
takes to know its kinds, so a table's model opens without any learner, scikit-learn or Numba,
unless it holds neighbours.
"""

# ruff: noqa: F401  (each import is there for the `@stored` classes that it registers)

from glassfit.core.storage.schema import CLASSES


def class_of(kind: str) -> type | None:
    """Return a kind's class, or None if this release has no such kind."""
    for import_group in (_table_models, _explorations, _neighbors, _pictures, _estimators, _agents):
        if kind in CLASSES:
            break
        import_group()
    return CLASSES.get(kind)


def _table_models() -> None:
    from glassfit.model import certificates, retransformed, table_model, weighted_mean
    from glassfit.model.features import (
        calculated,
        codes,
        dates,
        index,
        missing_codes,
        numbers,
        phrases,
    )
    from glassfit.model.tasks import classification, deviance, event, quantiles, regression
    from glassfit.model.terms import (
        curve,
        levels,
        line,
        networks,
        polynomial,
        product,
        routed,
        steps,
        surface,
        words,
    )


def _explorations() -> None:
    import glassfit.workflows.explore.clusters.model
    import glassfit.workflows.explore.density.model


def _neighbors() -> None:
    from glassfit.selection.families import knn


def _pictures() -> None:
    from glassfit.workflows.pictures import convnet, model, transfer


def _estimators() -> None:
    from glassfit.estimators import (
        additive,
        curve,
        density,
        gaussian_mixture,
        kmeans,
        knn,
        lasso,
        lasso_cv,
        logistic,
        ordinary,
        pairwise,
        perceptron,
        polynomial,
        ridge,
        ridge_cv,
        spline,
        tweedie,
    )
    from glassfit.neural import circuit, convnet, elman, hopfield, mlp
    from glassfit.optimize import descent


def _agents() -> None:
    from glassfit.reinforcement import planning, q_learning
    from glassfit.reinforcement.backgammon import td
