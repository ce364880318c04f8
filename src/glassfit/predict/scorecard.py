"""A banded model as a table to look up: points for two classes, or relativities for a log link."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.model.adverse import worse_class
from glassfit.model.edits import listed_cell
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.codes import spelled
from glassfit.model.features.dates import from_epoch_days
from glassfit.model.features.missing_codes import MEASURED, WhichCode
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Log, Logit
from glassfit.model.points import PointScale
from glassfit.model.table_model import TableModel
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import FormulaView, PairView

BLANK, OTHER = "(missing)", "(other)"


class Characteristic(NamedTuple):
    name: str
    column: str
    bands: list[str]
    values: Floats  # what each band adds to the score
    shares: Floats  # of the training rows
    placing: tuple[Term, ...]  # their values add up to the number of a row's band

    def bands_of(self, evaluate: Evaluator) -> Ints:
        places = (term.at(*(v.expression for v in term.inputs)) for term in self.placing)
        return np.asarray(sum(evaluate(place)[:, 0] for place in places), dtype=np.int64)


def characteristics(model: FittedModel) -> list[Characteristic]:
    """Return one for each term of bands or levels. A number's codes join its bands."""
    steps = [term for term in model.terms if isinstance(term, Steps)]
    levels = [term for term in model.terms if isinstance(term, Levels)]
    codes = {t.columns: t for t in levels if isinstance(t.source, WhichCode)}
    joined = {term: codes.get(term.columns) for term in steps}
    found = [_of_steps(term, own) for term, own in joined.items()]
    return found + [_of_levels(term) for term in levels if term not in joined.values()]


def _of_steps(term: Steps, codes: Levels | None) -> Characteristic:
    axis = term.view().axis
    cuts = [_shown(cut, axis.date_part == "time") for cut in term.cuts]
    inner = [f"{low} to < {high}" for low, high in pairwise(cuts)]
    bands = [f"< {cuts[0]}", *inner, f">= {cuts[-1]}"] if cuts else ["any value"]
    values, shares = term.values[:, 0], term.view().shares
    placing = term.numbered()
    if codes is None:
        bands.append(", ".join([BLANK, *map(spelled, axis.codes)]))
        values, shares = np.append(values, term.blank), np.append(shares, term.view().blank_share)
        return Characteristic(term.title, term.columns[0], bands, values, shares, (placing,))
    own, view = np.array(codes.levels) != MEASURED, codes.view()
    bands += [*np.array(codes.levels)[own].tolist(), BLANK]
    apart = np.append(codes.values[own], codes.blank) + term.blank
    values = np.append(
        values + codes.table[(*codes.levels, BLANK, MEASURED).index(MEASURED)], apart
    )
    shares = np.r_[shares, view.shares[own], view.blank_share]
    further = ((np.cumsum(own) - 1.0) * own)[:, None]
    which = replace(codes, values=further, blank=np.full(1, own.sum() * 1.0), other=np.zeros(1))
    return Characteristic(term.title, term.columns[0], bands, values, shares, (placing, which))


def _shown(cut: float, dated: bool) -> str:
    if not dated:
        return f"{cut:.15g}"
    return f"{from_epoch_days(cut):%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")


def _of_levels(term: Levels) -> Characteristic:
    """Levels with equal values are one band. Bands stand in the order of their first levels."""
    view, names = term.view(), np.array([*term.levels, BLANK, OTHER], dtype=object)
    _, first, band = np.unique(term.table[:, 0], return_index=True, return_inverse=True)
    band, first = np.argsort(np.argsort(first))[band], np.sort(first)
    shares = np.bincount(band, np.r_[view.shares, view.blank_share, view.other_share]).astype(
        np.float64
    )
    if view.support is None:
        shares = shares * np.nan
    bands = [", ".join(map(listed_cell, names[band == k])) for k in range(len(first))]
    places = band[:, None].astype(np.float64)
    placing = replace(term, values=places[:-2], blank=places[-2], other=places[-1])
    values = term.table[first, 0]
    return Characteristic(term.title, term.columns[0], bands, values, shares, (placing,))


@dataclass(frozen=True)
class Scorecard:
    fitted: TableModel
    scale: PointScale

    def __post_init__(self) -> None:
        model = self.fitted.model
        if type(model.link) not in (Logit, Log):
            raise GlassfitError(
                "A scorecard has points for two classes, or relativities for amounts under a log "
                f"link, as {option.exposure} or {option.family('gamma')} gives. This model has "
                "neither."
            )
        for term in model.terms:
            view = term.view()
            if isinstance(term, Steps | Levels) or (
                isinstance(view, FormulaView) and view.exposure
            ):
                continue
            remedy = f"Fit with {option.bins(6)}, or give it {option.cuts} with `edit`"
            if len(term.columns) > 1 or not (term.inputs or isinstance(view, PairView)):
                remedy = f"Drop it with `edit`, or fit without it and with {option.bins(6)}"
            raise GlassfitError(f'A scorecard needs bands, and "{term.title}" has none. {remedy}.')
        if not characteristics(model):
            raise GlassfitError("This model has no term, so its scorecard would be empty.")

    @property
    def has_points(self) -> bool:
        return isinstance(self.fitted.model.link, Logit)

    @classmethod
    def of_points(cls, fitted: TableModel, scale: PointScale) -> "Scorecard":
        if not isinstance(fitted.model.link, Logit):
            raise GlassfitError(f"{option.points} needs a model of the odds of two classes.")
        return cls(fitted, scale)

    def _points(self) -> Iterator[tuple[Characteristic, Ints]]:
        """The intercept is shared out, so that a row's points are only those of its bands."""
        model, scale = self.fitted.model, self.scale
        factor = scale.factor if worse_class(self.fitted.task) == 0 else -scale.factor
        own, owed = self._in_order(), 0.0
        share = (scale.offset + factor * model.intercept[0]) / len(own)
        for one in own:
            exact = share + owed + factor * one.values
            # What rounding takes from the usual row here is given back in the next characteristic.
            owed = float((exact - exact.round()) @ np.nan_to_num(one.shares, nan=1 / len(exact)))
            yield one, exact.round().astype(np.int64)

    def _in_order(self) -> list[Characteristic]:
        """Return the characteristics, those that move the score most first."""
        terms, sizes = self.fitted.model.terms, self.fitted.report.term_sizes
        size = {term.title: own for term, own in zip(terms, sizes, strict=True)}
        return sorted(characteristics(self.fitted.model), key=lambda one: -size[one.name])

    def points(self, frame: pl.DataFrame) -> pl.Series:
        evaluate = Evaluator(frame)
        own = [points[one.bands_of(evaluate)] for one, points in self._points()]
        return pl.Series("points", np.sum(own, axis=0))

    def table(self) -> pl.DataFrame:
        """Return a row for each band."""
        if self.has_points:
            return pl.concat(self._rows(one, {"points": own}) for one, own in self._points())
        model, exposures, parts = self.fitted.model, self.fitted.exposures or {}, []
        assert isinstance(model.link, Log)
        base = model.intercept[0] + np.log(model.link.smearing)
        for one in self._in_order():
            own = {"exposure": np.array(exposures[one.name])} if one.name in exposures else {}
            usual = int(np.argmax(np.nan_to_num(own.get("exposure", one.shares))))
            base += one.values[usual]
            own["relativity"] = np.exp(one.values - one.values[usual])
            parts.append(self._rows(one, own | {"base": np.arange(len(one.bands)) == usual}))
        name = self.fitted.schema.exposure
        band = f"each unit of {name.name}" if name else "each row"
        first = {"characteristic": "(base rate)", "band": band, "relativity": np.exp(base)}
        return pl.concat([parts[0].clear(), pl.DataFrame(first), *parts], how="diagonal")

    def _rows(self, one: Characteristic, more: Mapping[str, Floats | Ints]) -> pl.DataFrame:
        rows = pl.Series(one.shares * self.fitted.report.rows).round().fill_nan(None).cast(pl.Int64)
        return pl.DataFrame({"characteristic": one.name, "band": one.bands, "rows": rows, **more})
