"""What a reader with two minutes needs: whether to trust a model, how good it is, and why."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from glassfit.core.diagnostics import Finding, counted, quoted, shortened
from glassfit.core.findings import rank
from glassfit.model.report import FitReport, ListSize, SecondScore, Settled
from glassfit.model.table_model import TableModel
from glassfit.predict.account import Account
from glassfit.present.explain.drivers import drivers
from glassfit.present.report import words
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.page import (
    Block,
    ColumnBlock,
    Heading,
    Meters,
    Points,
    Prose,
    Row,
    Verdict,
    callouts,
)
from glassfit.selection.metrics import METRICS

MOST_DRIVERS = 3
FEW_ROWS = 30  # a score on fewer is mostly luck, and so is its interval
FAR_AHEAD = 0.5  # of the plain guess's loss
QUOTED_SHARE = 0.1
LONGEST_LABEL = 24  # of a bar, so that a phone has room for the bar too
CARE = "Use this model with care"
NO_SCORES = (
    "It has not been tested, so it has no scores and no intervals. To score it, evaluate it on "
    "rows that it did not learn from."
)


def first_screen(
    fitted: TableModel, verdict: Verdict, matters: list[Block], card: Iterable[Block] = ()
) -> list[Block]:
    """What follows the verdict, down to the findings that it does not quote, the gravest first."""
    meters = [_meters(fitted)] if fitted.has_scores else []
    good: list[Block] = [Heading("How good is it?"), *meters, Prose(skill(fitted))]
    others = [finding for finding in fitted.findings if finding is not verdict.finding]
    others.sort(key=lambda one: rank(one.code))
    also = [Heading("Also worth knowing"), *callouts(others)] if others else []
    return [Row([ColumnBlock(good), ColumnBlock(matters)]), *card, *also]


def alarm(findings: Iterable[Finding]) -> Verdict | None:
    """The verdict that the gravest finding calls for, if any does."""
    found = {finding.code: finding for finding in findings if not isinstance(finding, Settled)}
    if leak := found.get("leak"):
        gives = "gives" if len(leak.columns) == 1 else "give"
        headline = f"Don't trust these scores yet: {quoted(leak.columns)} {gives} the answer away."
        return Verdict("stop", headline, leak.message, leak)
    if none := found.get("no_signal"):
        headline = "Don't rely on this model: it is not measurably better than a plain guess."
        return Verdict("stop", headline, none.message, none)
    doubts = (one for one in found.values() if one.kind.severity == "care")
    if gravest := min(doubts, key=lambda one: rank(one.code), default=None):
        return Verdict("care", f"{CARE}: {gravest.kind.doubt}.", gravest.message, gravest)
    return None


def verdict(fitted: TableModel) -> Verdict:
    """What the test showed, and a question where the model leans on one column."""
    found, column = _by_the_evidence(fitted), _dominant(fitted)
    if found.tone == "stop":
        return found
    in_time = fitted.task.in_time
    if column is None:
        reminder = f"No check can tell whether every column is known {in_time}."
        return replace(found, text=f"{found.text} {reminder}") if found.tone == "good" else found
    question = f'It leans mostly on "{column}": is that known {in_time}?'
    remedy = f'No check can tell when "{column}" is known. If too late, fit again without it.'
    return replace(
        found, headline=f"{found.headline} {question}", text=f"{found.text} {remedy}".lstrip()
    )


def _dominant(fitted: TableModel) -> str | None:
    """Return the column that matters more than all the others together, if there is a choice."""
    found = Account(fitted).drivers
    if not found or len(found[0].columns) > 1 or len(fitted.schema.features) < 2:
        return None
    first, *others = (max(one.importance, 0) for one in found)
    return found[0].name if first > sum(others) else None


def _by_the_evidence(fitted: TableModel) -> Verdict:
    report, metric = fitted.report, METRICS[fitted.report.metric]
    if raised := alarm(report.findings):
        return raised
    if not fitted.has_scores:
        text = "Nothing was checked: not for leaks, nor whether it does better than a guess."
        return Verdict("care", f"{CARE}: nothing here shows how well it predicts.", text)
    if report.chosen.name == "baseline":
        but = " but the exposure" if fitted.model.terms else ""
        return Verdict("stop", f"This model is only a plain guess: it ignores every column{but}.")
    score, rows = report.assessment.scores[metric.name], report.assessment.rows
    guess = metric.shortfall(report.baseline[metric.name].value)
    if np.isnan(score.value):
        return Verdict(
            "care", f"{CARE}: the test rows are too alike to measure its {metric.label}."
        )
    if not metric.shortfall(score.value) < guess:
        return Verdict(
            "stop", "Don't rely on this model: on unseen rows it did not beat a plain guess."
        )
    if rows < FEW_ROWS:
        text = (
            "It beat a plain guess on them, but its scores could be far off. More rows would tell."
        )
        return Verdict("care", f"{CARE}: it was tested on only {counted(rows, 'row')}.", text)
    tested = f"on {rows:,} rows that it had not seen"
    if pooled := fitted.pooled:  # so that the luck of one split does not colour the verdict
        tested = f"on {pooled.rows:,} rows, each held out in turn"
        assessment = replace(report.assessment, scores=pooled.scores)
        report = replace(report, assessment=assessment, baseline=pooled.baseline)
    if doubt := _doubt(report, tested, presenter(fitted).slight) or presenter(fitted).doubt():
        return Verdict("care", f"{CARE}: {doubt[0]}.", doubt[1])
    text = (
        f"It was assessed on {report.testing}, and no check put its scores in doubt. They speak "
        "only for rows like those."
    )
    if pooled:
        shown, name = presenter(fitted), fitted.task.headline[0]
        ours, theirs = (shown.figure(one[name].value) for one in (pooled.scores, pooled.baseline))
        text += f" On {pooled.rows:,} rows, each held out in turn, {shown.measure} was {ours}"
        text += f", against {theirs} for the guess."
    return Verdict("good", "This model clearly beat a plain guess on rows it had not seen.", text)


def _is_clear(report: FitReport, name: str) -> bool:
    """Whether all of a score's interval is better than the plain guess's score."""
    score, shortfall = report.assessment.scores[name], METRICS[name].shortfall
    return max(shortfall(score.lower), shortfall(score.upper)) < shortfall(
        report.baseline[name].value
    )


def _doubt(report: FitReport, tested: str, slight: float) -> tuple[str, str] | None:
    """About a lead over the plain guess: in brief, and in full."""
    name, shortfall = report.metric, METRICS[report.metric].shortfall
    loss, guess = (shortfall(s[name].value) for s in (report.assessment.scores, report.baseline))
    # One confident mistake or one large miss makes the interval of a log loss or an RMSE very
    # wide. So accuracy and AUC count too, and so does the average miss for a score far ahead.
    witnesses = {name, "accuracy", "mae" if loss < FAR_AHEAD * guess else name}
    witnesses |= {"d2", "pinball_skill"}  # paired with the guess, so what both miss is no doubt
    ranking = report.baseline.keys() & {"auc", "concordance"}
    ranks = any(report.assessment.scores[one].lower > 0.5 for one in ranking)
    if not (ranks or any(_is_clear(report, one) for one in witnesses & report.baseline.keys())):
        text = (
            f"It beat a plain guess {tested}, but not by enough to be sure of it: its "
            f"{words.label(name)} may be {words.interval(name, report.assessment.scores[name])}, "
            f"and that of the guess was {words.figure(name, report.baseline[name].value)}."
        )
        return "its lead over a plain guess is uncertain", text
    if loss > (1 - slight) * guess:
        lead = f"under {words.share(slight)} in {words.label(name)}"
        text = f"It beat the guess {tested}, but by {lead}."
        return "it is only slightly better than a plain guess", text
    if "accuracy" in report.baseline and not _is_clear(report, "accuracy"):
        text = (
            f"Its probabilities beat a plain guess {tested}, and it can rank rows. But its "
            "likeliest class is not clearly right more often than the commonest class is."
        )
        return "go by its probabilities, not its answers", text
    # Under a deviance most targets may be 0, and then no mean can lower the average miss.
    if "mae" in report.baseline and name != "deviance" and not _is_clear(report, "mae"):
        text = f"Its {words.label(name)} clearly beat the guess {tested}; its average miss did not."
        return "on most rows it is little better than a plain guess", text
    return None


def _harder(second: SecondScore) -> str:
    """Name the harder test, as the start of a sentence."""
    names = quoted(second.columns)
    return {
        "without_leak": f"Without {names}",
        "new_groups": f"For a new {names}",
        "later_rows": "On later rows",
    }[second.test]


def _meters(fitted: TableModel) -> Meters:
    report, shown, name = fitted.report, presenter(fitted), fitted.task.headline[0]
    values = {
        "This model": report.assessment.scores[name].value,
        **{_harder(second): second.scores[name].value for second in report.second_scores},
        "Plain guess": report.baseline[name].value,
    }
    bars = [
        (shortened(who, LONGEST_LABEL), value, shown.figure(value)) for who, value in values.items()
    ]
    return shown.meters(bars)


def skill(fitted: TableModel) -> str:
    """Against the plain guess, in the target's units."""
    if not fitted.has_scores:
        return NO_SCORES
    report, shown, name = fitted.report, presenter(fitted), fitted.task.headline[0]
    score = report.assessment.scores[name]
    how = shown.against_guess(shown.figure(score.value), shown.figure(report.baseline[name].value))
    if report.specification:
        return f"On {report.testing}, it {how}. Expect it to do less well on new rows."
    harder = "".join(
        f" {_harder(second)}, {shown.measure} is {shown.figure(second.scores[name].value)}."
        for second in report.second_scores
    )
    time = fitted.schema.time
    later = f' from later in "{time.name}" than it learned from' if time else " it had not seen"
    told = f"On rows{later}, it {how}.{shown.luck(score)}{harder}{_ranking(fitted)}"
    if report.census and any(report.census):
        return f"{told} {fitted.task.told_census(report.census, report.rows)}"
    return told


def quoted_list(fitted: TableModel) -> ListSize | None:
    lists = fitted.report.assessment.lists
    return min(lists, key=lambda top: abs(top.share - QUOTED_SHARE), default=None)


def _ranking(fitted: TableModel) -> str:
    """Where one class is rare, right answers say little and the ranking says much."""
    task, top = fitted.task, quoted_list(fitted)
    if task.positive is None or top is None or not top.lift:
        return ""
    rows = f"{top.rows:,} rows" if top.rows else f"{top.share:.0%} of rows"
    return (
        f' Of the {rows} that it ranked likeliest to be "{task.classes[task.positive]}", '
        f"{top.precision:.0%} were, against {words.share(top.precision / top.lift)} of all."
    )


def matters(fitted: TableModel) -> list[Block]:
    title = Heading("What matters most?")
    if any(finding.code == "no_signal" for finding in fitted.findings):
        return [title, Prose("No column can be said to matter: what it leans on may be noise.")]
    if not (found := drivers(fitted, MOST_DRIVERS)):
        return [title, Prose("No single column measurably helps the predictions.")]
    found += presenter(fitted).also_matters()
    return [title, Points(found, "What the model predicts, other things being equal:")]
