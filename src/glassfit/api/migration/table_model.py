"""Convert a table model of format 1: its encoder and its rule become variables and terms."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.arrays import Array
from glassfit.core.storage import records
from glassfit.core.storage.schema import Mismatch
from glassfit.model.decomposition import Decomposition
from glassfit.model.features.categories import Category, Indicators, Labels
from glassfit.model.features.dates import Trend, Weekday, waves
from glassfit.model.features.encoder import Encoder
from glassfit.model.features.numbers import Amount, Blank, WholeNumbers
from glassfit.model.features.variable import Variable, varying
from glassfit.model.fitted_model import FittedModel, Inference
from glassfit.model.links import Link, Log, Threshold
from glassfit.model.profile import LevelSummary, NumberSummary, Profile
from glassfit.model.report import FitReport
from glassfit.model.schema import Schema
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.terms.curve import Growth
from glassfit.model.terms.networks import Member, Networks
from glassfit.selection.families import bases
from glassfit.workflows.fit.summaries import AnySummary, summaries

STAND_IN_ROWS = 2000

_TITLES = {
    "baseline": ("the baseline, which always answers the mean", "the baseline, the class shares"),
    "recent": ("the mean of the latest rows", "the class shares of the latest rows"),
    "linear": ("a linear regression", "a logistic regression"),
    "perceptron": ("", "a perceptron"),
    "polynomial": ("a polynomial regression", "a polynomial logistic regression"),
    "spline": ("an additive spline regression", "an additive spline logistic regression"),
    "curve": ("a fitted curve", ""),
    "knn": ("an average of the nearest rows", "a vote of the nearest rows"),
    "mlp": ("a committee of neural networks",) * 2,
}


def converted(old: Any) -> TableModel:
    target, coding, was = old.schema.target, old.predictor.target, old.predictor.encoder
    kind = Classification if target.classes else Regression
    task = kind(target.column, target.classes, target.positive)
    variables = tuple(variable for one in was.converters for variable in _variables(one))
    encoder = Encoder(variables, was.centre, was.scale, was.low, was.high)
    if sum(len(variable.labels) for variable in variables) != len(was.centre):
        raise Mismatch("the encoder's arrays do not fit its columns")
    seen = replace(task, classes=task.classes[: np.count_nonzero(coding.class_counts)])
    model = _model(old.predictor.rule, encoder, seen.link, len(seen.classes))
    link = Log(coding.smearing) if coding.logged else model.link
    model = replace(model, link=link, class_rows=coding.class_counts)
    records.checked(model)
    stand_ins = _stand_ins(encoder)
    report = FitReport(
        title=_TITLES[old.report.chosen.name][bool(task.classes)],
        term_sizes=model.term_sizes(stand_ins),
        **{name: value for name, value in vars(old.report).items() if name != "kind"},
    )
    jobs = old.schema.features, old.schema.weight, old.schema.group, old.schema.time
    return TableModel(Schema(task, *jobs), model, old.intervals, report, _profile(model, stand_ins))


def _profile(model: FittedModel, stand_ins: pl.DataFrame) -> Profile:
    """Enough to explain a row by. It counts no rows, so new ones are never compared with it."""
    columns = tuple(_with_typical(s, model.variables) for s in summaries(model, stand_ins))
    # An opaque term's background is drawn from the same summaries, so it is centred already.
    means = Decomposition(model, columns).means(stand_ins if model.readable else stand_ins[:0])
    return Profile(0, columns, means, np.full(len(model.class_rows) or 1, np.nan))


def _with_typical(summary: AnySummary, variables: tuple[Variable, ...]) -> AnySummary:
    """The median and the commonest level were kept, and stand-ins would only come near them."""
    own = next(variable for variable in variables if variable.column == summary.column)
    own = own.amount if isinstance(own, WholeNumbers) else own
    if isinstance(summary, NumberSummary) and isinstance(own, Amount | Trend):
        return replace(summary, median=own.fill)
    if isinstance(summary, LevelSummary) and isinstance(own, Indicators):
        named, rest = np.split(own.shares, [len(own.levels)])
        order, blank = np.argsort(-named, kind="stable"), rest[: own.own_blank].sum()
        shares = np.append(named[order], [rest[own.own_blank :].sum(), blank])
        return replace(summary, shares=shares, levels=tuple(own.levels[i] for i in order))
    return summary


def _variables(old: Any) -> list[Variable]:
    if old.kind == "numbers":
        settled = (old.fill, old.low, old.high, np.where(old.logged, old.shift, np.array(None)))
        flags = [Blank(old.names[j]) for j in old.flagged]
        return [*map(Amount, old.names, *(part.tolist() for part in settled)), *flags]
    if old.kind == "dates":
        cycles = waves(old.name, old.fill, old.yearly, old.daily)
        week = [_indicators(Weekday(old.name, old.fill), old.weekdays)] if old.weekdays else []
        return [Trend(old.name, old.fill, old.first, old.last), *cycles, *week]
    if old.kind == "categories":
        return [_indicators(Category(old.name), old)]
    return [WholeNumbers(old.name, old.values, old.commonest)]


def _indicators(source: Labels, old: Any) -> Indicators:
    levels = tuple(level for level in old.levels if level is not None)
    return Indicators(old.name, source, levels, None in old.levels, old.rare, old.shares)


def _model(rule: Any, encoder: Encoder, link: Link, classes: int) -> FittedModel:
    variables, zero = encoder.variables, np.zeros(classes or 1)
    if rule.kind == "constant-rule":
        return FittedModel(
            variables, _per_output(rule.value, classes), (), Link(), rule.certificate
        )
    if rule.kind == "curve-rule":
        (variable,), fit = varying(variables), rule.curve
        term = Growth(variable, fit.curve)
        return FittedModel(variables, zero, (term,), link, fit.certificate, _curve_inference(fit))
    if rule.kind == "networks-rule":
        ramps = rule.ramps.terms, rule.ramps.start, rule.ramps.end, rule.ramps.slope
        networks = Networks(
            variables, *ramps, tuple(map(Member.of, rule.networks)), link, len(zero)
        )
        return FittedModel(variables, zero, (networks,), Link(), rule.certificate)
    if rule.kind == "neighbors-rule":
        from glassfit.selection.families.knn import Neighbors  # which needs Numba

        held = encoder.centre, encoder.scale, rule.voters, _per_output(rule.prior, classes)
        neighbors = Neighbors(variables, *held, rule.n_neighbors, rule.weights, rule.smoothing)
        return FittedModel(variables, zero, (neighbors,), Link(), rule.certificate)
    bends = {"polynomial-basis": bases.polynomials, "spline-basis": bases.splines}
    bend = bends[rule.basis.kind] if rule.basis else bases.lines
    terms = tuple(bases.as_terms(encoder, rule.coef, rule.basis, bend))
    link = Threshold(classes, rule.confidence) if rule.kind == "threshold-rule" else link
    inference = Inference(rule.stderr, rule.df, rule.statistics) if rule.statistics else None
    return FittedModel(variables, rule.intercept, terms, link, rule.certificate, inference)


def _per_output(average: Any, classes: int) -> Array:
    if np.ndim(average) != bool(classes):
        raise Mismatch("an average does not fit its task")
    return np.atleast_1d(average)


@np.errstate(divide="ignore", invalid="ignore")  # an exact fit
def _curve_inference(fit: Any) -> Inference:
    noise, stderr = fit.noise, np.array(list(fit.stderr.values()))
    rows, used, (rss,), (tss,) = noise.count, noise.parameters, noise.rss, noise.tss
    if noise.root.shape != (len(stderr) - 1, used - 1):
        raise Mismatch("the curve's covariance does not fit its parameters")
    df = rows - used if rows > used else math.nan
    likelihood = (noise.log_weight - rows * (np.log(2 * np.pi * rss / rows) + 1)) / 2
    figures = {
        "df_residual": rows - used,
        "sigma": np.sqrt(rss / df),
        "r2": 1 - rss / tss,
        "adjusted_r2": 1 - rss / tss * (rows - 1) / df,
        "log_likelihood": likelihood,
        "aic": 2 * used - 2 * likelihood,
        "bic": np.log(rows) * used - 2 * likelihood,
    }
    return Inference(stderr, df, {"rows": rows} | {name: float(x) for name, x in figures.items()})


def _stand_ins(encoder: Encoder) -> pl.DataFrame:
    """Format 1 kept no term's size, and no rows. These have each column's spread and shares."""
    random, columns = np.random.default_rng(0), dict[str, Any]()
    starts = np.cumsum([0, *(len(variable.labels) for variable in encoder.variables)])
    for v, j in zip(encoder.variables, starts, strict=False):
        if isinstance(v, Amount):
            x = random.normal(encoder.centre[j], encoder.scale[j], STAND_IN_ROWS).clip(*v.range)
            columns[v.column] = x if v.shift is None else np.exp(x) - v.shift
        elif isinstance(v, Blank):
            columns[v.column][: STAND_IN_ROWS // 20] = np.nan
        elif isinstance(v, Trend):
            seconds = random.uniform(v.first, v.last, STAND_IN_ROWS) * 86400
            columns[v.column] = (seconds * 1e6).astype("datetime64[us]")
        elif isinstance(v, WholeNumbers):
            columns[v.column] = random.choice(v.values, STAND_IN_ROWS)
        elif isinstance(v, Indicators) and isinstance(v.source, Category):
            levels = pl.Series([*v.levels, None, *v.rare[:1], None], dtype=pl.String)
            columns[v.column] = levels[random.choice(len(v.shares), STAND_IN_ROWS, p=v.shares)]
    return pl.DataFrame(columns)
