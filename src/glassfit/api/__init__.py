"""A function for each command, and what it returns.

Each job imports what it needs when it runs, so that `predict` starts without the learners.
"""

from glassfit.api.comparison import Comparison, compare
from glassfit.api.exploration import Exploration, cluster, density
from glassfit.api.fitting import fit
from glassfit.api.forecasting import Forecast, forecast
from glassfit.api.inspection import InspectedTable, inspect, read_table
from glassfit.api.model import Model
from glassfit.api.pictures import PictureModel
from glassfit.api.protocols import Predictor, Showable
from glassfit.api.regression import regress
from glassfit.api.result import Reported, Result
from glassfit.api.saving import load, load_model, load_predictor, load_supervised, save

__all__ = [
    "Comparison",
    "Exploration",
    "Forecast",
    "InspectedTable",
    "Model",
    "PictureModel",
    "Predictor",
    "Reported",
    "Result",
    "Showable",
    "cluster",
    "compare",
    "density",
    "fit",
    "forecast",
    "inspect",
    "load",
    "load_model",
    "load_predictor",
    "load_supervised",
    "read_table",
    "regress",
    "save",
]
