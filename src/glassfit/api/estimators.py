"""What an additive estimator's `to_model` and `plot` do."""

from typing import Any

from glassfit.api.model import Model
from glassfit.core.diagnostics import warn
from glassfit.estimators.additive_model import EstimatorFit
from glassfit.present.report.fit.term_plot import TermName
from glassfit.workflows.adopt import workflow


def to_model(fit: EstimatorFit) -> Model:
    model = Model(workflow.adopted(fit))
    for finding in model.findings:
        if finding.code == "listed_levels":
            warn(finding.message)
    return model


def plot(fit: EstimatorFit, term: TermName, ax: Any) -> Any:
    return Model(workflow.to_draw(fit)).plot(term, ax)
