"""A fit's results as plain dicts, for `--json` and for Python."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from glassfit.core.diagnostics import Finding
from glassfit.learners.linear.summary import Summary
from glassfit.model.report import Assessment, Entry
from glassfit.model.table_model import TableModel
from glassfit.predict.account import Account
from glassfit.present.explain.equation import described_terms, read_model
from glassfit.present.report.fit import edits
from glassfit.present.report.fit.sections import NOT_CAUSES

Json = dict[str, Any]


def fit_result(fitted: TableModel) -> Json:
    report = fitted.report
    return _about(fitted) | {
        "readable": fitted.model.readable,
        "leaderboard": [_entry(entry) for entry in report.leaderboard],
        "skipped": [{"name": name, "reason": reason} for name, reason in report.skipped.items()],
        "yardstick": report.yardstick and _entry(report.yardstick),
        "frontier": [asdict(point) for point in report.frontier],
        "size": fitted.model.size,
        "validation": report.validation,
        **({"choice": report.choice} if report.choice else {}),
        "test": scores(report.assessment) if fitted.has_scores else None,
        "testing": report.testing,
        "nested": report.nested,
        "baseline": {name: asdict(score) for name, score in report.baseline.items()},
        **(detail(report.assessment) if fitted.has_scores else {}),
        **({"misses": asdict(fitted.misses)} if fitted.misses else {}),
        **{
            str(second.test): {"columns": list(second.columns)}
            | {name: asdict(score) for name, score in second.scores.items()}
            for second in report.second_scores
        },
    }


def explanation(fitted: TableModel) -> Json:
    reading, effects = read_model(fitted), fitted.report.effects or Account(fitted).effects
    return _about(fitted) | {
        "effects": [asdict(effect, dict_factory=_listed) for effect in effects],
        **described_terms(fitted),
        "equation": reading.equation,
        "coefficients": _coefficients(reading.coefficients) if reading.coefficients else [],
        "statistics": reading.coefficients.statistics if reading.coefficients else {},
        "certificate": asdict(fitted.model.certificate),
        "notes": [NOT_CAUSES, *reading.notes],
        "findings": _findings(fitted.report.findings),
    }


def _listed(fields: list[tuple[str, Any]]) -> Json:
    return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in fields}


def _about(fitted: TableModel) -> Json:
    report = fitted.report
    return {
        **fitted.task.about(),
        "features": [column.name for column in fitted.schema.features],
        "rows": report.rows,
        "metric": report.metric,
        "edits": edits.records(fitted),
        "chosen": {"name": report.chosen.name, "params": report.chosen.params},
    }


def _entry(entry: Entry) -> Json:
    return {key: getattr(entry, key) for key in ("name", "params", "value", "stderr")}


def scores(assessment: Assessment) -> Json:
    return {"rows": assessment.rows} | {name: asdict(s) for name, s in assessment.scores.items()}


def detail(assessment: Assessment) -> Json:
    if assessment.coverage:
        return {"coverage": [asdict(band) for band in assessment.coverage]}
    return {"lift": [asdict(top) for top in assessment.lists]}


def _findings(findings: Iterable[Finding]) -> list[Json]:
    return [finding.record() for finding in findings]


def _coefficients(summary: Summary) -> list[Json]:
    columns = {
        "estimate": summary.estimates,
        "stderr": summary.stderr,
        "p_value": summary.p_values,
        "lower": summary.lower,
        "upper": summary.upper,
        "odds_ratio": summary.odds_ratios,
    }
    return [
        {"term": name} | {key: values[i] for key, values in columns.items() if values is not None}
        for i, name in enumerate(summary.names)
    ]
