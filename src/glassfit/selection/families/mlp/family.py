"""The average of a few multilayer perceptrons.

A scout goes first (scout.py). What it finds shapes the inputs (inputs.py) and sets the
penalty (member.py), so the members need no early stopping, and each learns from every row.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from glassfit.core.arrays import Singles
from glassfit.core.diagnostics import Certificate, GlassfitError, warn
from glassfit.model.fitted_model import FittedModel
from glassfit.neural.network import Network
from glassfit.numerics.threads import parallel_map
from glassfit.selection.choice import CLEAR_SHARE
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.mlp.committee import Committee
from glassfit.selection.families.mlp.inputs import Ramps
from glassfit.selection.families.mlp.member import LOSSES, MemberDesign
from glassfit.selection.families.mlp.scout import alone, survey
from glassfit.selection.families.mlp.stream import continued
from glassfit.selection.family import AllRows, ModelForm, Training, Unsuited, setting
from glassfit.selection.metrics import METRICS
from glassfit.selection.pipeline import Preparation
from glassfit.selection.search import DECIDED_ROWS, AdaptiveFamily, Search
from glassfit.selection.validation import Candidate

FEWEST_ROWS = 100
THREE_FROM_ROWS, WIDE_FROM_ROWS = 500, 5000
EPOCHS = 30
LITTLE_NOISE = 0.2
PATIENT_ROWS = 8000  # from which on the usual epochs make steps enough
MOST_WORK = 4e10  # for all the members: a few seconds
CHECKED_ROWS = 2000
# A committee may better its scout by so much; and by more where the scout leaves under this share
# of the baseline's loss, much of which is then its own haste.
USUAL_GAIN, HASTY_SHARE = 0.025, 0.4
LEAST_BENT = 0.2  # of the linear model's loss, that another saves where much is not linear


class Committees(AdaptiveFamily):
    name = "mlp"
    form = ModelForm.OPAQUE
    titles: ClassVar = dict.fromkeys(
        ["regression", "classification"], "a committee of neural networks"
    )
    words: ClassVar = {"scout": "one small network"}

    def streams_on(self, dataset: Dataset) -> bool:
        return True

    def obstacle(self, dataset: Dataset) -> str | None:
        few = len(dataset) < FEWEST_ROWS
        return f"it needs {FEWEST_ROWS} rows, unless it is asked for by name" if few else None

    def candidates(self, search: Search, preparation: Preparation) -> Iterator[Candidate]:
        """In a race the scout runs alone first, and stands for the family if that cannot win.

        Fewer rows give a scout too few steps to learn what is far from linear, so then the
        committee runs at once. On the fewest, every other family has run, and they can tell.
        """
        validation, plain = search.validation, search.plainest()
        asked = search.plan.named or search.plan.prefer == "best"
        if plain is None or asked or (not search.races and _is_bent(search)):
            return validation.candidates(self, preparation)
        if len(validation.dataset) < DECIDED_ROWS:
            raise Unsuited(
                f"no model had {LEAST_BENT:.0%} less loss than the linear one, which on so few "
                "rows leaves networks little chance to win"
            )
        scout = next(validation.candidates(self, preparation, [setting(scout=True)]), None)
        if scout and not _could_win(search, scout, plain):
            search.skipped["larger networks"] = "a small one left them little chance to win"
            return iter([scout])
        return validation.candidates(self, preparation)

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        return (alone if params.get("scout") else _committee)(training).as_model(training)

    def fit_all(self, training: Training, params: dict[str, Any], rows: AllRows) -> FittedModel:
        """Networks that learned from the sample go on to learn from all the rows."""
        sample = rows.sample
        training = Training(sample, training.encoder, training.X[: len(sample)])
        return continued(_committee(training), rows.stream, rows.drawn, sample.seed).as_model(
            training
        )


def _is_bent(search: Search) -> bool:
    shortfall = search.validation.metric.shortfall
    losses = {family.name: shortfall(search.best(family).value) for family in search.ran()}
    return min(losses.values()) <= (1 - LEAST_BENT) * losses.get("linear", np.inf)


def _could_win(search: Search, scout: Candidate, plain: Candidate) -> bool:
    shortfall = search.validation.metric.shortfall
    quick = shortfall(scout.value)
    left = quick / max(HASTY_SHARE * shortfall(search.baseline.value), quick, 1e-300)
    return bool(quick * (1 - USUAL_GAIN) * left**0.25 < (1 - CLEAR_SHARE) * shortfall(plain.value))


def _committee(training: Training) -> Committee:
    dataset = training.dataset
    relevance, noise = survey(training)
    ramps = Ramps.learn(training.encoder, training.X, relevance)
    inputs = ramps.singles(training.X)
    count, design = _affordable(inputs, noise, _patience(dataset, noise))
    train = partial(_trained, design, dataset, inputs)
    seeds = dataset.random().integers(2**32, size=count)
    networks = tuple(filter(None, parallel_map(train, seeds)))
    if not networks:
        raise Unsuited("training diverged")
    untested = Committee(ramps, networks, Certificate(False, ""))
    return replace(untested, certificate=_certificate(training, untested, design))


def _patience(rows: Dataset, noise: float) -> float:
    """Where the scout left little unexplained, much of that is its own haste, and not noise."""
    room, most = np.sqrt(PATIENT_ROWS / len(rows)), rows.task.pick(LOSSES).most_patience
    return float(max(min(LITTLE_NOISE / max(noise, 1e-9), most, room), 1))


def _affordable(inputs: Singles, noise: float, patience: float) -> tuple[int, MemberDesign]:
    """How many members, and their design. None gives up over half its epochs for another."""
    width = 128 if len(inputs) >= WIDE_FROM_ROWS else 64
    design = MemberDesign(width, round(EPOCHS * patience**2), noise / patience)
    wanted = 3 if len(inputs) >= THREE_FROM_ROWS else 2
    count = int(np.clip(2 * MOST_WORK // design.work(inputs), 1, wanted))
    return count, design.within(MOST_WORK / count, inputs)


def _trained(design: MemberDesign, dataset: Dataset, inputs: Singles, seed: int) -> Network | None:
    try:
        return design.train(dataset, inputs, seed)[0]
    except GlassfitError:  # it diverged, and the others may not have
        return None


def _certificate(training: Training, committee: Committee, design: MemberDesign) -> Certificate:
    rows, networks = (
        training.dataset.take(training.dataset.some_rows(CHECKED_ROWS)),
        committee.networks,
    )
    predicted = committee.as_model(training).predict(rows.frame)
    metric = METRICS[rows.task.pick(LOSSES).metric]
    loss = metric(rows, predicted)
    constant = metric(rows, np.full_like(predicted, rows.average()))
    subject = f"The mean of {len(networks)} networks" if len(networks) > 1 else "One network"
    proved = loss < 0.99 * constant
    verdict = "fits better than" if proved else "fits hardly better, or worse, than"
    claim = (
        f"{subject} with two layers of {design.width} units, trained for {design.epochs} epochs, "
        f"{verdict} a constant: its {metric.label} on {len(rows):,} training rows is "
        f"{loss / constant if constant else 1:.1%} of the constant's. A better network may exist."
    )
    if not proved:
        warn(claim)
    return Certificate(proved, claim)
