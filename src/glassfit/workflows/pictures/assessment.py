"""How a classifier does on pictures that it has not seen: scores, and examples to look at."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv

from glassfit.core.arrays import Floats, Ints
from glassfit.model.report import Score
from glassfit.selection.metrics import LEAST_PROBABILITY
from glassfit.workflows.pictures.classifier import PictureClassifier
from glassfit.workflows.pictures.decoding import Pixels, Unreadable, jpeg, resized
from glassfit.workflows.pictures.folders import Picture, read_each
from glassfit.workflows.pictures.model import PictureAssessment, PictureExample

MISTAKES, SUCCESSES = 12, 6
THUMBNAIL = 176  # pixels along the longer side
ORANGE = np.array([255, 130, 0])


def assess(y: Ints, probabilities: Floats) -> PictureAssessment:
    """Accuracy has the Clopper–Pearson interval, which stays honest when all or none are right."""
    n, classes = probabilities.shape
    confusion = np.zeros((classes, classes), dtype=np.int64)
    np.add.at(confusion, (y, probabilities.argmax(axis=1)), 1)
    right = int(confusion.trace())
    lower = float(betaincinv(right, n - right + 1, 0.025)) if right else 0.0
    upper = float(betaincinv(right + 1, n - right, 0.975)) if right < n else 1.0
    losses = -np.log(np.maximum(probabilities[np.arange(n), y], LEAST_PROBABILITY))
    random = np.random.default_rng(0)
    resampled = [random.choice(losses, n).mean() for _ in range(1000)]
    log_loss = Score(float(losses.mean()), *np.quantile(resampled, [0.025, 0.975]).tolist())
    return PictureAssessment(
        {"accuracy": Score(right / n, lower, upper), "log_loss": log_loss}, confusion
    )


def examples(
    classifier: PictureClassifier, pictures: Sequence[Picture], y: Ints, probabilities: Floats
) -> tuple[PictureExample, ...]:
    """The mistakes that gave the true class least chance; then each class's surest successes."""
    answers, order = probabilities.argmax(axis=1), np.argsort(probabilities[np.arange(len(y)), y])
    wrong, right = order[answers[order] != y[order]], order[answers[order] == y[order]][::-1]
    rank = np.zeros(len(y), dtype=np.int64)  # within the class
    for k in np.unique(y):
        rank[right[y[right] == k]] = np.arange(np.sum(y[right] == k))
    rows = [*wrong[:MISTAKES], *right[np.argsort(rank[right], kind="stable")][:SUCCESSES]]
    found = []
    for row, pixels in zip(rows, read_each([pictures[i] for i in rows], np.asarray), strict=True):
        if not isinstance(pixels, Unreadable):
            answer, small = int(answers[row]), _thumbnail(pixels)
            marked = _marked(small, classifier.evidence(pixels, answer))
            about = pictures[row].name, int(y[row]), answer, float(probabilities[row, answer])
            found.append(PictureExample(*about, jpeg(small), jpeg(marked)))
    return tuple(found)


def _thumbnail(pixels: Pixels) -> Pixels:
    sides = pixels.shape[:2]
    return resized(pixels, *(max(round(THUMBNAIL * side / max(sides)), 1) for side in sides))


def _marked(pixels: Pixels, evidence: Floats) -> Pixels:
    strength = np.maximum(evidence, 0) / max(evidence.max(), 1e-12)
    tint = resized((190 * strength).astype(np.uint8), *pixels.shape[:2])[..., None] / 255
    grey = 50 + 0.75 * pixels.mean(axis=2, keepdims=True)
    return np.asarray(grey + tint * (ORANGE - grey), dtype=np.uint8)
