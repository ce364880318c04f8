"""A model of pictures: in words, as JSON, and as a page that shows its mistakes."""

import base64
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import numpy as np

from glassfit.core.diagnostics import counted, quoted
from glassfit.core.remedies import option, spell
from glassfit.present.report import words
from glassfit.present.report.fit import figures
from glassfit.present.report.page import (
    Block,
    Callout,
    CodeBlock,
    Fact,
    Facts,
    Heading,
    Page,
    Photos,
    Prose,
    Row,
    TableBlock,
    callouts,
)
from glassfit.workflows.pictures import weights
from glassfit.workflows.pictures.model import FittedPictures, PictureAssessment, PictureExample
from glassfit.workflows.pictures.prediction import PictureEvaluation
from glassfit.workflows.pictures.transfer import Transfer

_GALLERY = option.gallery(True)


def summary(found: FittedPictures | PictureEvaluation) -> list[Block]:
    if isinstance(found, PictureEvaluation):
        title = f"On {counted(found.assessment.pictures, 'picture')} of {found.folder}:"
        return [_scores(found.assessment, title), _by_class(found.fitted, found.assessment)]
    scores = _scores(found.assessment, f"On {found.testing}:")
    return [
        Prose(_verdict(found)),
        scores,
        _by_class(found, found.assessment),
        *_worst(found),
        *_credit(found),
    ]


def _worst(fitted: FittedPictures) -> list[Block]:
    """The terminal names the worst mistakes, where the report doesn't show them."""
    wrong = [one.name for one in fitted.examples if one.answer != one.actual]
    told = f"The worst mistakes: {quoted(wrong, 5)}. With {_GALLERY}, the report shows them."
    return [Prose(spell(told))] if wrong and not fitted.gallery else []


def record(found: FittedPictures | PictureEvaluation) -> dict[str, Any]:
    confusion = {"confusion": found.assessment.confusion.tolist()}
    if isinstance(found, PictureEvaluation):
        fitted = found.fitted
        about = {"classes": list(fitted.classes), "at_fit": _scored(fitted.assessment)}
        return _scored(found.assessment) | confusion | about
    mistakes = [
        {
            "file": one.name,
            "actual": found.classes[one.actual],
            "prediction": found.classes[one.answer],
            "probability": one.probability,
        }
        for one in found.examples
        if one.answer != one.actual
    ]
    return {
        "task": "classification",
        "classes": list(found.classes),
        "rows": int(found.counts.sum()),
        "chosen": {"name": found.classifier.name, "params": found.classifier.params},
        "readable": False,
        "test": _scored(found.assessment),
        "testing": found.testing,
        "baseline": {"accuracy": {"value": found.baseline(found.assessment)}},
        **confusion,
        "mistakes": mistakes,
    }


def page(fitted: FittedPictures) -> Page:
    fitted = fitted.to_share()
    found, certificate = fitted.assessment, fitted.classifier.certificate
    facts = [
        Fact(words.label(name), words.figure(name, s.value), f"95%: {words.interval(name, s)}")
        for name, s in found.scores.items()
    ]
    size = Fact("pictures", f"{fitted.counts.sum():,}", f"in {len(fitted.classes):,} classes")
    blocks = [
        Facts([*facts, size]),
        *([Heading("Beware"), *callouts(fitted.findings)] if fitted.findings else []),
        Heading("How it does on unseen pictures"),
        Prose(f"Assessed on {fitted.testing}."),
        Row(
            [
                _by_class(fitted, found),
                figures.confusion(found.confusion, fitted.classes, "picture"),
            ]
        ),
        *_galleries(fitted),
        Heading("The model"),
        Callout("Certificate", certificate.claim, warning=not certificate.proved),
        *_credit(fitted),
        Heading("To reproduce"),
        CodeBlock(fitted.command),
    ]
    kind = f"Model report: {PurePath(fitted.folder).name or fitted.folder}"
    return Page("Classifying pictures", blocks, lead=_verdict(fitted), kind=kind)


def _verdict(fitted: FittedPictures) -> str:
    return (
        f"The model sorts pictures into {len(fitted.classes):,} classes. It is "
        f"{fitted.classifier.title}. On pictures it had not seen, it names the right class "
        f"{fitted.assessment.scores['accuracy'].value:.1%} of the time, against "
        f"{fitted.baseline(fitted.assessment):.1%} for always answering the commonest class."
    )


def _credit(fitted: FittedPictures) -> list[Block]:
    if isinstance(fitted.classifier, Transfer):
        return [Prose(f"The pretrained weights are {weights.CREDIT}.")]
    advice = f"For photographs, {option.pretrained(True)} is usually far more accurate."
    return [Prose(spell(advice))]


def _scored(assessment: PictureAssessment) -> dict[str, Any]:
    scores = {name: asdict(score) for name, score in assessment.scores.items()}
    return {"rows": assessment.pictures, **scores}


def _scores(assessment: PictureAssessment, title: str) -> TableBlock:
    rows = [
        [words.label(name), words.figure(name, score.value), words.interval(name, score)]
        for name, score in assessment.scores.items()
    ]
    return TableBlock(["score", "value", "95% interval"], rows, "<>>", title)


def _by_class(fitted: FittedPictures, assessment: PictureAssessment) -> TableBlock:
    rows = []
    for k, answers in enumerate(assessment.confusion):
        wrong = np.where(np.arange(len(answers)) == k, 0, answers)
        counts = [f"{n:,}" for n in (fitted.counts[k], answers.sum())]
        right = f"{answers[k] / answers.sum():.1%}" if answers.any() else "-"
        taken_for = fitted.classes[wrong.argmax()] if wrong.any() else ""
        rows.append([fitted.classes[k], *counts, right, taken_for])
    return TableBlock(
        ["class", "in the final fit", "tested", "right", "most taken for"], rows, "<>>><"
    )


def _galleries(fitted: FittedPictures) -> list[Block]:
    wrong = [_pair(fitted, one) for one in fitted.examples if one.answer != one.actual]
    right = [_pair(fitted, one) for one in fitted.examples if one.answer == one.actual]
    mistakes = fitted.assessment.pictures - int(fitted.assessment.confusion.trace())
    told = f"It got {mistakes:,} of {counted(fitted.assessment.pictures, 'picture')} wrong."
    if not fitted.examples:
        how = f"To see the worst, and where in each the evidence lay, fit again with {_GALLERY}."
        return [Prose(spell(f"{told} {how}") if mistakes else told)]
    if wrong:
        told += " The worst come first. A confident mistake may be a picture in the wrong folder."
    how = f"Beside each picture is where the evidence lay. {fitted.classifier.evidence_note}"
    blocks: list[Block] = [Heading("The worst mistakes"), Prose(told), Prose(how)]
    blocks += [Row(wrong)] if wrong else []
    if right:
        check = "If the orange is on a background or a watermark, the model may have learned that."
        blocks += [Heading("Where it was surest, and right"), Prose(check), Row(right)]
    return blocks


def _pair(fitted: FittedPictures, example: PictureExample) -> Photos:
    actual, answer = fitted.classes[example.actual], fitted.classes[example.answer]
    sure = f"{example.probability:.0%}" if example.probability < 0.995 else "over 99%"
    said = actual if actual == answer else f"{actual}, taken for {answer}"
    shown = {"The picture": example.thumbnail, f"The evidence for {answer}": example.evidence}
    jpegs = {text: base64.b64encode(data.tobytes()).decode() for text, data in shown.items()}
    return Photos(f"{said} ({sure})", jpegs, example.name)
