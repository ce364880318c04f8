"""Each row's prediction as the base, plus what each of its columns adds."""

from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.model.decomposition import Decomposition, acting_together
from glassfit.model.fitted_model import FittedModel
from glassfit.model.profile import Profile
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.task import Task

LIMITS = "(limits)"


class Contributions(NamedTuple):
    """For each row, base + Σ values is its prediction on the link's scale."""

    base: Floats
    values: Floats  # rows × parts
    classes: Ints  # the one that is explained; 0 for an amount
    weights: Floats  # rows × outputs: how much each output's score counts toward that


class Explainer:
    def __init__(self, task: Task, model: FittedModel, profile: Profile) -> None:
        self.task, self.model, self.profile, self.scale = task, model, profile, task.scale(model)
        self._parts, self._limited = Decomposition(model, profile.columns), self.scale.limited
        # Each part's columns. What the limits hold back is a part with none.
        self.names = [*self._parts.names, *([()] if self._limited else [])]
        self.groups = acting_together(self.names)

    @np.errstate(all="ignore")  # a prediction that overflows has parts that do
    def __call__(
        self,
        frame: pl.DataFrame,
        predicted: Floats,
        threshold: float | None = None,
        explained: int | None = None,
    ) -> Contributions:
        """`explained` is the class to explain in every row, if not the usual one."""
        means, classes = self.profile.means, self.scale.explained(predicted, threshold)
        classes = classes if explained is None else np.full_like(classes, explained)
        moves, typical = self._parts.parts(frame) - means, self._parts.origin + means.sum(axis=0)
        base, weights = self.scale.linearised(typical, moves.sum(axis=1), classes)
        values = np.einsum("rpo,ro->rp", moves, weights)
        if self._limited:
            held = self.scale.held_back(predicted, classes, base + values.sum(axis=1))
            values = np.column_stack([values, held])
        if predicted.ndim == 1:  # a row without a prediction has no parts of one
            base, values[np.isnan(predicted)] = np.where(np.isnan(predicted), np.nan, base), np.nan
        return Contributions(base, values, classes, weights)

    def grouped(self, found: Contributions) -> Contributions:
        """Return them with one value for each of `groups`, which is how reasons tell them."""
        sums = [found.values[:, group.parts].sum(axis=1) for group in self.groups]
        return found._replace(values=np.column_stack(sums)) if sums else found

    def predictions(self, totals: Floats) -> Floats:
        """Return the explained prediction at these sums of the base and some contributions."""
        if self.scale.kind == "score" and self.task.width == 1:
            return self.model.predict_from(totals[:, None])
        low, high = self.model.low, self.model.high
        return self.scale.inverse(totals).clip(
            -np.inf if low is None else low, np.inf if high is None else high
        )

    def columns(self, found: Contributions) -> list[pl.Series]:
        headings = {"contribution_base": found.base}
        for columns, values in zip(self.names, found.values.T, strict=True):
            heading = f"contribution_{' × '.join(columns) or LIMITS}"
            while heading in headings:  # the table has a column named "base"
                heading += "_"
            headings[heading] = values
        return [pl.Series(heading, values) for heading, values in headings.items()]


def explainer_of(fitted: TableModel) -> Explainer:
    if fitted.profile is None:
        raise GlassfitError(
            "This model has no summary of its training rows, which reasons and contributions "
            "are measured from. Fit it again with `glassfit fit`."
        )
    return Explainer(fitted.task, fitted.model, fitted.profile)
