"""The outline of `glassfit regress`. Nothing is chosen, shrunk or pooled."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, counted
from glassfit.core.remedies import option
from glassfit.model.features.numbers import Exposure
from glassfit.model.table_model import TableModel
from glassfit.stats.likelihoods import LIKELIHOODS, FullDistribution
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.workflows.regress.absorbing import absorb, cells, to_absorb
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.clustering import Errors, clustered_errors
from glassfit.workflows.regress.estimation.absorbed import AbsorbedInfluence, IllConditioned
from glassfit.workflows.regress.estimation.aliasing import find_aliases
from glassfit.workflows.regress.estimation.inference import RowInfluence
from glassfit.workflows.regress.estimation.irls import ExactSolver, Observations, maximise
from glassfit.workflows.regress.estimation.predictors import MOST_CELLS, Predictors
from glassfit.workflows.regress.formula.arithmetic import Arithmetic
from glassfit.workflows.regress.formula.atoms import Atoms
from glassfit.workflows.regress.formula.design import FormulaDesign, matrix
from glassfit.workflows.regress.options import RegressOptions
from glassfit.workflows.regress.response import Response, response_of
from glassfit.workflows.regress.results.record import table_model
from glassfit.workflows.regress.sample import EstimationSample, read_sample

MOST_COEFFICIENTS = 5000


def regress_table(source: Source, options: RegressOptions, reading: ReadOptions) -> TableModel:
    analysis = analyse(read_sample(source, options, reading), options)
    return table_model(analysis, options.command(source, reading), source)


def analyse(sample: EstimationSample, options: RegressOptions) -> Analysis:
    options = replace(options, cluster=sample.jobs.get("cluster"))
    arithmetic = Arithmetic(sample.frame, sample.lines)
    response = response_of(sample, options.family, arithmetic)
    design = _design(sample, arithmetic)
    _check_references(sample, design, response)
    _check_terms(design)

    weights, counts = sample.amounts("weight"), sample.amounts("count")
    rows = _Rows(response.y, design.offset(sample.frame), weights, counts)
    job = LIKELIHOODS[options.family], design, sample, rows
    fit = _absorbed(*job) or _written_out(*job)
    return Analysis(options, sample, response, design, *fit, _errors(fit, design, sample, options))


class _Rows(NamedTuple):
    y: Floats
    offset: Floats
    weights: Floats
    counts: Floats


class _Estimated(NamedTuple):
    places: Ints
    aliases: dict[int, list[int]]
    influence: RowInfluence


def _absorbed(
    family: FullDistribution, design: FormulaDesign, sample: EstimationSample, rows: _Rows
) -> _Estimated | None:
    if (block := to_absorb(design, sample)) is None:
        return None
    others = sum(other.width for other in design.blocks) - block.width
    if others > MOST_COEFFICIENTS or cells(design, sample.frame.height, block) > MOST_CELLS:
        return None
    with suppress(IllConditioned):
        absorption = absorb(design, sample, block, rows.weights * rows.counts)
        constant = Predictors(matrix((), sample.frame), design.intercept)
        data = Observations(constant, *rows, absorbed=len(absorption.places) - 1)
        _check_determined(data, sample)
        influence = AbsorbedInfluence.fitted(family, data, absorption)
        return _Estimated(absorption.places, absorption.aliases, influence)
    return None


def _written_out(
    family: FullDistribution, design: FormulaDesign, sample: EstimationSample, rows: _Rows
) -> _Estimated:
    _check_size(design, sample)
    predictors = Predictors(matrix(design.blocks, sample.frame), design.intercept)
    kept, partners = find_aliases(predictors, rows.weights * rows.counts)
    aliases = {j + 1: [k + 1 for k in others] for j, others in partners.items()}
    data = Observations(predictors.columns(kept), *rows)
    _check_determined(data, sample)
    fit = maximise(family, data, ExactSolver(data.predictors))
    return _Estimated(np.append(0, kept + 1), aliases, RowInfluence(data, fit))


def _design(sample: EstimationSample, arithmetic: Arithmetic) -> FormulaDesign:
    whole, jobs = sample.table.frame, sample.jobs
    counts = np.ones(whole.height)
    if "count" in jobs:
        counts = whole[jobs["count"]].fill_null(0).to_numpy()
    atoms = Atoms(arithmetic, counts[sample.kept], whole, counts, sample.references, sample.coded)
    design = FormulaDesign.of(sample.formula, atoms)
    if "exposure" not in jobs:
        return design
    logged = Exposure.learn(sample.frame[jobs["exposure"]])
    return replace(design, offsets=(*design.offsets, logged))


def _check_references(sample: EstimationSample, design: FormulaDesign, response: Response) -> None:
    known = {name for factor in design.factors for name in factor.columns}
    for name in sample.references.keys() - known - response.categories:
        raise GlassfitError(
            f'{option.reference} names "{name}", which is no category in the formula. To make a '
            "number one, put it in factor()."
        )


def _check_terms(design: FormulaDesign) -> None:
    if not (design.blocks or design.offsets):
        raise GlassfitError(
            "The formula has no column after the ~, so its model would have nothing to predict "
            "from. Add one; for the mean alone, see `glassfit inspect`."
        )


def _check_size(design: FormulaDesign, sample: EstimationSample) -> None:
    width, rows = sum(block.width for block in design.blocks), sample.frame.height
    if width > MOST_COEFFICIENTS or width * rows > MOST_CELLS:
        widest = max(design.blocks, key=lambda block: block.width)
        raise GlassfitError(
            f'The formula makes {width:,} columns, {widest.width:,} of them for "{widest.label}", '
            f"on {rows:,} rows. The limits are {MOST_COEFFICIENTS:,} columns and {MOST_CELLS:,} "
            "cells. Use fewer terms, levels or rows. The widest category is absorbed and does not "
            "count, unless other columns are nearly collinear."
        )


def _check_determined(data: Observations, sample: EstimationSample) -> None:
    if not data.parameters:
        raise GlassfitError("The formula leaves nothing to estimate. Add a term, or the intercept.")
    if data.df < 1:
        dropped = "".join(f" {f.marked}" for f in sample.findings if f.code == "dropped_rows")
        raise GlassfitError(
            f"The formula has a coefficient for each of the {counted(data.n, 'row')}, which leaves "
            f"none to measure their errors. Use fewer terms or levels, or `glassfit fit`.{dropped}"
        )


def _errors(
    fit: _Estimated, design: FormulaDesign, sample: EstimationSample, options: RegressOptions
) -> Errors:
    influence, hc1 = fit.influence, options.se == "hc1"
    if sample.clusters is not None:
        return clustered_errors(influence, design, fit.places, sample.clusters, hc1)
    classic = options.errors == "classic"
    return Errors(influence.classic() if classic else influence.robust(options.errors))
