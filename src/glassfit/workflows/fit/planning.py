"""From what the user asked for to the families that the search will run."""

import math
import time
from dataclasses import replace

import polars as pl

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import Option, option
from glassfit.model.features.outliers import FAR_TARGET, fence_around
from glassfit.selection.dataset import Dataset
from glassfit.selection.families import FAMILIES, family
from glassfit.selection.families.additive.distributions import suggested
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.families.additive.model import Shape, check_target, directions_of
from glassfit.selection.families.additive.pairs import named_pairs
from glassfit.selection.families.boosting import Boosting
from glassfit.selection.families.translated import TRANSLATIONS
from glassfit.selection.family import Family
from glassfit.selection.search import SearchPlan
from glassfit.tables.table import Table
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.scan import TableScan


def plan_for(options: FitOptions, table: Table, scan: TableScan, dataset: Dataset) -> SearchPlan:
    names = _names(options)
    shaped = _additive(options, table, scan, dataset)
    additive: Family = shaped
    asked = [name for name in FAMILIES if name in (names or FAMILIES)]
    families = [additive if name == additive.name else family(name) for name in asked]
    baseline = family("baseline")
    if translated := dataset.task.pick(TRANSLATIONS):
        least = scan.least if options.transform == "auto" else -math.inf
        baseline, additive = translated(), translated.around(shaped, dataset, least)
        families = [one for one in (baseline, additive) if one.name in asked]
        if others := [name for name in names if name not in (baseline.name, additive.name)]:
            raise GlassfitError(
                f"Only an additive model serves {dataset.task.description}, so {option.models} "
                f"cannot name {others[0]}."
            )
    return SearchPlan(
        *(families, baseline, bool(names), options.transform, options.prefer),
        deadline=time.monotonic() + (options.budget or math.inf),
        may_log_target=scan.least > 0,
        yardstick=Boosting() if options.yardstick and not translated else None,
        incumbent=additive if additive in families else None,
        far_targets=any(fence_around("", y, FAR_TARGET) for y in dataset.amounts),
    )


def _names(options: FitOptions) -> tuple[str, ...]:
    """Some options are promises that only an additive model keeps."""
    promises = [
        name
        for name in ("increasing", "decreasing", "exposure", "max_terms")
        if getattr(options, name)
    ]
    promises += ["bins"] if options.bins else []
    promises += [] if options.family == "auto" else ["family"]
    promises += ["pairs"] if isinstance(options.pairs, tuple) else []
    names = tuple(options.models or ())
    if not promises:
        return names
    if others := [
        name for name in names if name != "additive" and family(name).form.reads_features
    ]:
        raise GlassfitError(
            f"{Option(promises[0])} needs an additive model, so {option.models} cannot name "
            f"{others[0]}."
        )
    return names or ("additive",)


def _additive(options: FitOptions, table: Table, scan: TableScan, dataset: Dataset) -> Additive:
    task, exposure = dataset.task, options.exposure and table.resolve(options.exposure)
    up, down = (
        [*map(table.resolve, names or ())] for names in (options.increasing, options.decreasing)
    )
    directions = directions_of(dataset.frame, up, down, dataset.n_classes, exposure)
    sign = -1 if task.positive == 0 else 1  # the score is the second class's
    ways, pairs = {name: way * sign for name, way in directions.items()}, options.pairs
    if isinstance(pairs, tuple):
        times = [pl.Series(task.target, dataset.y)] if task.has_times else []
        pairs = named_pairs(
            pairs, dataset.frame.hstack(times), table.resolve, [*ways, *dataset.texts, exposure]
        )
    shape = Shape(pairs, ways, exposure, indexes=options.indexes, max_terms=options.max_terms)
    shape = replace(shape, bins=options.bins)
    asked = option.exposure if options.family == "auto" else option.family(options.family)
    if exposure or options.family != "auto":
        task.check_amounts(str(asked))
    if not task.predicts_mean:
        return Additive(shape)
    logged = options.family not in ("auto", "gaussian") or exposure
    if logged and (options.transform == "log" or options.family == "gaussian"):
        other = option.transform("log") if options.transform == "log" else option.family("gaussian")
        raise GlassfitError(
            f"{option.exposure if exposure else asked} takes a log link, so it excludes {other}."
        )
    if options.family != "auto" or (exposure and scan.least < 0):
        distribution = "tweedie" if options.family == "auto" else options.family
        check_target(distribution, scan.least, scan.greatest, str(asked), f'"{task.target}"')
        return Additive(shape, (distribution,))
    if options.transform != "auto" and not exposure:
        return Additive(shape)
    return Additive(shape, suggested(dataset, scan.least))
