"""`glassfit explain`: a model in the table's own columns and units."""

from glassfit.cli import output
from glassfit.cli.models import ModelFile


def explain(model: ModelFile, json: output.Json = False) -> None:
    """Show what matters, the coefficients and the certificate."""
    from glassfit import api

    opened = api.load_model(model)
    if json:
        output.as_json(opened.explanation)
    else:
        output.say(opened.explain())
