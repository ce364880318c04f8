"""A readable model as data for the page's script, which evaluates it as the reader moves inputs."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from glassfit.core.diagnostics import shortened
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.expressions.text import PUNCTUATION
from glassfit.model.expressions.tree import Expr, apply, constant, step
from glassfit.model.profile import ColumnSummary, LevelSummary, NumberSummary, Profile
from glassfit.model.table_model import TableModel
from glassfit.predict.account import Account
from glassfit.predict.groups import group_sums
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.page import Block, Prose, WhatIf

MOST_BYTES = 1_500_000
MOST_COLUMNS = 200
Json = dict[str, Any]


def panel(fitted: TableModel) -> list[Block]:
    model, profile = fitted.model, fitted.profile
    if not (model.terms and model.readable and profile and fitted.scale.is_linear):
        return []
    if (
        len(profile.columns) > MOST_COLUMNS
        or len(json.dumps(data := _model(fitted, profile))) > MOST_BYTES
    ):
        too_large = "This model is too large to try out in the page."
        return [
            Prose(f"{too_large} `glassfit predict MODEL --set COLUMN=VALUE` asks it about one row.")
        ]
    text = (
        "Change a value to see what the model predicts. It starts from the typical row, which is "
        "made up. This shows what the model learned, not what a real change would cause."
    )
    if per := _at_one_unit(Account(fitted)):
        text = text.replace("made up.", f"made up, with {per} at 1.")
    return [WhatIf(text, data)]


def _at_one_unit(account: Account) -> str | None:
    """Return the exposure, if the panel can start from one unit of it without leaving the rows."""
    low, high = account.range_of(account.per or "") or (0, 0)
    return account.per if account.per and low <= 1 <= high else None


def _model(fitted: TableModel, profile: Profile) -> Json:
    model, task, scale = fitted.model, fitted.task, fitted.scale
    account, sums = Account(fitted), group_sums(model)
    parts = [step("part", total) for _, total in sums]
    prediction = model.prediction(step("scores", apply("add", constant(model.intercept), *parts)))
    nodes, (answer, *places) = _flattened([prediction, *parts])
    rank = {name: i for i, one in reversed([*enumerate(account.drivers)]) for name in one.columns}
    ordered = sorted(profile.columns, key=lambda summary: rank.get(summary.column, len(rank)))
    still = np.zeros((1, len(account.base)))
    _, weights = scale.linearised(account.base, still, scale.explained(model.predict_from(still)))
    return {
        "nodes": nodes,
        "prediction": answer,
        "parts": [
            {
                "columns": one.columns,
                "node": place,
                "mean": profile.means[one.parts].sum(0).tolist(),
            }
            for (one, _), place in zip(sums, places, strict=True)
        ],
        # The parts of a risk or a quantile are weighed anew for each row, which the page cannot do.
        "bars": not model.link.gives_row,
        "base": account.base.tolist(),
        "weights": None if task.classes else weights[0].tolist(),
        "answers": presenter(fitted).answers(),
        "chances": task.gives_chances,
        "inputs": [_input(account, summary) for summary in ordered],
        "target": shortened(task.target if task.classes else scale.name(None)),
        "classes": task.classes,
        "outputs": np.flatnonzero(model.class_rows).tolist(),
        "explained": task.positive if len(task.classes) == 2 else None,
        "scale": scale.kind,
        "limits": [model.low, model.high],
        "punctuation": PUNCTUATION,
    }


def _flattened(roots: Iterable[Expr]) -> tuple[list[Any], list[int]]:
    """List each distinct node once, after its operands, as [op, their places, data]."""
    nodes: list[Any] = []
    places: dict[bytes, int] = {}

    def place(node: Expr) -> int:
        if node.key not in places:
            operands = list(map(place, node.args))
            if node.op != "step":  # which only names its operand
                nodes.append([node.op, operands, _plain(node.data)])
            places[node.key] = operands[0] if node.op == "step" else len(nodes) - 1
        return places[node.key]

    return nodes, list(map(place, roots))


def _plain(data: Any) -> Any:
    """JSON has no NaN or infinity, so those go as their names in JavaScript."""
    if isinstance(data, np.ndarray):
        return data.tolist() if np.isfinite(data).all() else _plain(data.tolist())
    if isinstance(data, tuple | list):
        return list(map(_plain, data))
    return json.dumps(data) if isinstance(data, float) and not np.isfinite(data) else data


def _input(account: Account, summary: ColumnSummary) -> Json:
    start: Any = 1.0 if summary.column == _at_one_unit(account) else account.typical[summary.column]
    if isinstance(summary, LevelSummary):
        return {"name": summary.column, "kind": "level", "levels": summary.levels, "start": start}
    if not isinstance(summary, NumberSummary):
        return {"name": summary.column, "kind": "text"}
    known = summary.centres if len(summary.centres) else np.zeros(1)
    trained = account.range_of(summary.column)
    low, high = trained or (known[0], known[-1])
    span = np.ptp(known) or 1.0
    return {
        "name": summary.column,
        "kind": "date" if summary.dated else "number",
        "start": None if start is None else float(as_numbers(pl.Series([start]))[0]),
        "range": trained and [float(low), float(high)],
        # A long tail would leave the slider no room for the bulk of the rows.
        "slider": [float(max(low, known[0] - span)), float(min(high, known[-1] + span))],
        "whole": bool(
            np.all(np.r_[low, high, summary.median] % 1 == 0) and np.all(summary.edges % 0.5 == 0)
        ),
    }
