"""Put on record what the training rows were like."""

from dataclasses import replace

import numpy as np

from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.model.decomposition import Decomposition
from glassfit.model.fitted_model import FittedModel
from glassfit.model.profile import Profile, WordSummary
from glassfit.model.schema import Schema
from glassfit.predict.contributions import Explainer
from glassfit.predict.groups import group_summaries
from glassfit.predict.training_rows import fingerprint
from glassfit.predict.typical import UsualValues
from glassfit.predict.validation.stability import prediction_bands
from glassfit.predict.waterfalls import PLACES, waterfalls
from glassfit.selection.dataset import Dataset
from glassfit.workflows.fit.summaries import summaries

SUMMED_ROWS = 25_000
PREDICTED_ROWS = 2000  # by an opaque model, which is slower
EXPLAINED_STEPS = 50_000
FEWEST_CENTRED = 20  # with fewer rows than this, an opaque term's background is the better centre


def profile_of(schema: Schema, model: FittedModel, dataset: Dataset) -> Profile:
    dataset = replace(dataset, seed=0)  # so that one model has one account, whatever the seed
    rows = dataset.take(dataset.some_rows(SUMMED_ROWS))
    tied = rows.groups is not None or rows.times is not None
    columns = summaries(
        model, rows.frame, rows.independent_units() if tied else None, rows.shareable, rows.codes
    )
    some = rows if model.readable else rows.take(rows.some_rows(PREDICTED_ROWS))
    parts, predicted = Decomposition(model, columns), model.predict(some.frame)
    mean = np.atleast_1d(predicted.mean(axis=0))
    marks = fingerprint(dataset.frame, dataset.y)
    profile = Profile(len(rows), columns, parts.means(some.frame[:0]), mean, (), *marks)
    names = [summary.column for summary in columns]
    texts = [summary.column for summary in columns if isinstance(summary, WordSummary)]
    usual = UsualValues(some.frame[names], rows.shareable, texts, rows.codes)
    profile = replace(
        profile,
        typical=usual(np.arange(len(some)), names),
        groups=group_summaries(model, some, usual) if model.readable else (),
        predictions=prediction_bands(some, predicted),
    )

    count = min(parts.affordable(EXPLAINED_STEPS), len(some))
    if count >= min(FEWEST_CENTRED, len(some)):
        # Rows that are evenly spaced in their predictions have very nearly the mean of all.
        order = schema.task.scale(model).order(predicted)
        spaced = order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]
        profile = replace(profile, means=parts.means(some.frame[spaced]))
    if not model.terms or count < len(PLACES) or len(some) < len(PLACES) * FEWEST_ROWS:
        return profile
    explainer = Explainer(schema.task, model, profile)
    examples = waterfalls(schema, explainer, usual, predicted)
    return replace(profile, waterfalls=examples)
