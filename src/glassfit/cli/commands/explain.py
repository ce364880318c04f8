"""`glassfit explain`: a model in the table's own columns and units."""

from glassfit.cli import output
from glassfit.cli.models import ModelFile, open_model


def explain(model: ModelFile, json: output.Json = False) -> None:
    """Show what matters, the coefficients and the certificate."""
    from glassfit.report import records, sections
    from glassfit.report.text import as_text

    fitted = open_model(model)
    if json:
        output.as_json(records.explanation(fitted))
    else:
        output.say(as_text(sections.explanation(fitted)))
