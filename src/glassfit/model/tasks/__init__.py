"""What a model can be asked to predict. Importing a task lets a model file hold it."""

from glassfit.model.tasks import classification, deviance, event, quantiles, regression

__all__ = ["classification", "deviance", "event", "quantiles", "regression"]
