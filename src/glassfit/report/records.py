"""A fit's results as plain dicts, for `--json` and for Python."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from glassfit.diagnostics import Finding
from glassfit.linear.summary import Summary
from glassfit.modeling.equation import read_model
from glassfit.modeling.fitted import Fitted
from glassfit.modeling.results import Assessment
from glassfit.report.sections import NOT_CAUSES

Json = dict[str, Any]


def fit_result(fitted: Fitted) -> Json:
    record = fitted.record
    return _about(fitted) | {
        "leaderboard": [asdict(entry) for entry in record.leaderboard],
        "skipped": [{"name": name, "reason": reason} for name, reason in record.skipped.items()],
        "yardstick": record.yardstick and asdict(record.yardstick),
        "validation": record.validation,
        "test": _scores(record.assessment),
        "testing": record.testing,
        "nested": record.nested,
        "baseline": {name: asdict(score) for name, score in record.baseline.items()},
        **_detail(record.assessment),
        "findings": _findings(record.findings),
    }


def evaluation(assessment: Assessment, findings: Iterable[Finding]) -> Json:
    return _scores(assessment) | _detail(assessment) | {"findings": _findings(findings)}


def explanation(fitted: Fitted) -> Json:
    reading = read_model(fitted)
    return _about(fitted) | {
        "effects": [asdict(effect) for effect in fitted.record.effects],
        "equation": reading.equation,
        "coefficients": _coefficients(reading.coefficients) if reading.coefficients else [],
        "statistics": reading.coefficients.statistics if reading.coefficients else {},
        "certificate": asdict(fitted.predictor.rule.certificate),
        "notes": [NOT_CAUSES, *reading.notes],
        "findings": _findings(fitted.record.findings),
    }


def _about(fitted: Fitted) -> Json:
    target, record = fitted.schema.target, fitted.record
    positive = None if target.positive is None else target.classes[target.positive]
    return {
        "task": target.task,
        "target": target.name,
        **({"classes": list(target.classes), "positive": positive} if target.classes else {}),
        "features": [column.name for column in fitted.schema.features],
        "rows": record.rows,
        "metric": record.metric,
        "chosen": {"name": record.chosen.name, "params": record.chosen.params},
    }


def _scores(assessment: Assessment) -> Json:
    return {"rows": assessment.rows} | {name: asdict(s) for name, s in assessment.scores.items()}


def _detail(assessment: Assessment) -> Json:
    if assessment.coverage:
        return {"coverage": [asdict(band) for band in assessment.coverage]}
    return {"lift": [asdict(top) for top in assessment.lists]}


def _findings(findings: Iterable[Finding]) -> list[Json]:
    return [asdict(finding) | {"columns": list(finding.columns)} for finding in findings]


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
