from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from glassfit.model.features.encoder import Encoder
from glassfit.selection.splits import holdout
from glassfit.workflows.checks import table as checks
from glassfit.workflows.checks.leaks import find_leaks
from glassfit.workflows.checks.model import collinearity

rng = np.random.default_rng(0)
A, B, C, NOISE, OTHER = rng.normal(size=(5, 400))
Y = 20 + 2 * A + B + NOISE
CLASS = (Y > 20).astype(int)


def columns_of(findings):
    return [set(finding.columns) for finding in findings]


@pytest.mark.parametrize(
    "leaking",
    [
        {"copy": Y * 1.2},
        {"rounded": (Y + OTHER / 50).round(2)},
        {"rank": Y.argsort().argsort().astype(float) ** 2},
        {"revenue": Y + 100 * OTHER, "cost": 100 * OTHER},
        {"price": Y / np.exp(OTHER), "quantity": np.exp(OTHER)},
        {"one": Y + 1, "two": Y * 2},
        {"gappy": pl.Series(Y).scatter(range(0, 400, 5), None)},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_columns_that_give_a_number_away_are_named(dataset_of, leaking):
    assert set(find_leaks(dataset_of(Y, a=A, b=B, c=C, **leaking))) == set(leaking)


@pytest.mark.parametrize(
    "column",
    [
        np.where(CLASS, "closed", np.where(C > 0, "open", "new")),
        CLASS * np.exp(C),
        pl.Series(C).scatter(np.flatnonzero(CLASS), None),
    ],
    ids=["status", "amount", "blank"],
)
def test_a_column_that_gives_a_class_away_is_named(dataset_of, column):
    assert find_leaks(dataset_of(CLASS, a=A, b=B, later=column)) == ["later"]


def notes(endings):
    words = np.random.default_rng(1).choice([f"w{i}" for i in range(60)], (400, 7))
    return [" ".join([*own, ending]) for own, ending in zip(words, endings, strict=True)]


@pytest.mark.parametrize(
    ("y", "cells"),
    [
        (CLASS, notes(np.where(CLASS, "written off", ""))),
        ((Y > 23).astype(int), notes(np.where(Y > 23, "", "paid in full"))),
        (CLASS, notes(np.where(CLASS, np.where(C > 0, "written off", "bankrupt"), ""))),
        (CLASS, pl.Series(notes([""] * 400)).scatter(np.flatnonzero(CLASS), None)),
        (np.digitize(Y, [19, 21]), notes(np.array(["low", "", "high"])[np.digitize(Y, [19, 21])])),
        (1000 * Y, notes([f"settled for ${y:,.2f}." for y in 1000 * Y])),
    ],
    ids=["phrase", "absence", "either", "blank", "three classes", "amount"],
)
def test_text_that_gives_the_target_away_is_named(dataset_of, y, cells):
    assert find_leaks(dataset_of(y, a=A, note=cells)) == ["note"]


@pytest.mark.parametrize("y", [Y, CLASS, (Y > 25).astype(int)])
def test_text_that_only_goes_with_the_target_is_no_leak(dataset_of, y):
    hints = [f"{'late' if x > 21 else ''} {x:.2f}" for x in Y + OTHER]
    assert find_leaks(dataset_of(y, a=A, note=notes(hints))) == []


@pytest.mark.parametrize("y", [Y, 3 * A + 2 * B + NOISE / 100, CLASS, (A + B > 0).astype(int)])
def test_an_honest_relation_is_no_leak_however_strong(dataset_of, y):
    names = [f"n{i % 390}" for i in range(400)]
    assert find_leaks(dataset_of(y, a=A, b=B, c=C, name=names)) == []


def test_copies_across_the_split_are_reported_but_chance_repeats_are_not(dataset_of):
    def found(dataset):
        return checks.duplicates([tuple(map(dataset.take, holdout(dataset, 0.2)))])

    assert [f.code for f in found(dataset_of(Y[:200].repeat(2), a=A[:200].repeat(2)))] == [
        "duplicates"
    ]
    assert found(dataset_of(Y, a=A)) == []
    assert found(dataset_of(CLASS, a=A.round(), b=B.round())) == []


def test_imbalance_is_reported_only_when_marked(dataset_of):
    assert checks.imbalance(dataset_of([0] * 70 + [1] * 30)) == []
    (finding,) = checks.imbalance(dataset_of([0] * 95 + [1] * 5))
    assert "95% accurate" in finding.message


def test_rows_in_order_of_time_are_noticed(dataset_of):
    dates = [datetime(2020, 1, 1) + timedelta(days=i) for i in range(400)]
    years = 1990.0 + np.arange(400) % 20
    assert checks.time_order(dataset_of(Y, when=dates[::-1]).frame) == "when"
    assert checks.time_order(dataset_of(Y, t=years).frame) == "t"
    assert not checks.time_order(dataset_of(Y, built=rng.permutation(years), size=np.sort(A)).frame)


def test_columns_that_are_all_but_alike_are_named():
    def collinear(frame):
        return collinearity(list(Encoder.learn(frame)[0].variables), frame)

    frame = pl.DataFrame({"metres": A, "b": B, "feet": 3.3 * A + OTHER / 20})
    assert columns_of(collinear(frame)) == [{"metres", "feet"}]
    assert collinear(frame.with_columns(feet=A + OTHER)) == []
