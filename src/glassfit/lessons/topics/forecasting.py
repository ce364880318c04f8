"""Why shuffled folds lie about time: one learner, tested between its rows and then after them."""

from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold, TimeSeriesSplit

from glassfit.core.arrays import Floats, Ints
from glassfit.estimators.knn import KNeighborsRegressor
from glassfit.lessons.frame import Lesson, num
from glassfit.present.report import charts
from glassfit.present.report.page import (
    CodeBlock,
    FramePlayer,
    Heading,
    MathBlock,
    Prose,
    TableBlock,
)

PAST, HORIZON, FOLDS = 120, 12, 5

CODE = """
from sklearn.model_selection import KFold, TimeSeriesSplit
month = np.arange(132)
noise = np.random.default_rng(0).normal(size=132)
sales = 100 + 0.8 * month + 12 * np.sin(np.pi * month / 6) + noise.cumsum()
X = month[:, None]
for tests in (
    KFold(5, shuffle=True, random_state=0).split(X[:120]),
    TimeSeriesSplit(5, test_size=12).split(X[:120]),
    [(month[:120], month[120:])],
):
    errors = []
    for train, test in tests:
        model = glassfit.KNeighborsRegressor(2, weights="distance").fit(X[train], sales[train])
        errors.extend(sales[test] - model.predict(X[test]))
    print(np.sqrt(np.mean(np.square(errors))))"""


class FoldForecast(NamedTuple):
    train: Ints
    test: Ints
    predicted: Floats
    errors: Floats


def build() -> Lesson:
    month = np.arange(PAST + HORIZON)
    noise = np.random.default_rng(0).normal(size=len(month))
    sales = 100 + 0.8 * month + 12 * np.sin(np.pi * month / 6) + noise.cumsum()
    past, future = month[:PAST], month[PAST:]
    shuffled, rolling, real = (
        [_trial(sales, train, test) for train, test in splits]
        for splits in (
            KFold(FOLDS, shuffle=True, random_state=0).split(past),
            TimeSeriesSplit(FOLDS, test_size=HORIZON).split(past),
            [(past, future)],
        )
    )
    rows = [
        [name, _rmse([t.errors for t in trials]), _last_year(sales, trials)]
        for name, trials in (
            ("shuffled folds", shuffled),
            ("rolling origins", rolling),
            ("the year that followed", real),
        )
    ]
    return Lesson(
        task="Forecast a shop's sales for the next twelve months.",
        experience="Ten years of made-up monthly sales, with a trend and a season.",
        performance="Root mean squared error (RMSE) on months that have not happened yet.",
        blocks=[
            Heading("Filling a hole is not forecasting"),
            Prose(
                "The learner predicts a month from the two nearest months that it knows. Shuffled "
                "folds hide months at random, so a hidden month mostly has a known one on each "
                "side, and the learner only has to join the dots. A forecast never has a month on "
                "its far side. Rolling origins test that: cut the series, train on what came "
                "before, predict the next year, and move the cut."
            ),
            MathBlock(
                "shuffled fold:   ŷ(t) from y(t − 1), y(t + 1), …\n"
                "rolling origin:  ŷ(T + h) from y(T), y(T − 1), …"
            ),
            _player(sales, shuffled, rolling),
            Heading("Which test told the truth?"),
            TableBlock(["tested on", "nearest months", "last year repeated"], rows, "<>>", "RMSE"),
            Prose(
                f"Shuffled folds promised an RMSE of {rows[0][1]}, and rolling origins "
                f"{rows[1][1]}. The year that followed brought {rows[2][1]}. Shuffling also picks "
                "the wrong winner: it puts the learner far ahead of repeating last year, which "
                "in fact does better. So test a forecast as it will be used, at its own horizon, "
                "and against that baseline. This command does:"
            ),
            CodeBlock("glassfit forecast sales.csv --target sales --time month --horizon 12"),
        ],
        code=CODE,
    )


def _trial(sales: Floats, train: Ints, test: Ints) -> FoldForecast:
    model = KNeighborsRegressor(2, weights="distance").fit(train[:, None], sales[train])
    predicted = model.predict(test[:, None])
    return FoldForecast(train, test, predicted, sales[test] - predicted)


def _rmse(errors: list[Floats]) -> str:
    return num(np.sqrt(np.mean(np.concatenate(errors) ** 2)), 3)


def _last_year(sales: Floats, trials: list[FoldForecast]) -> str:
    months = [trial.test[trial.test >= 12] for trial in trials]
    return _rmse([sales[own] - sales[own - 12] for own in months])


def _player(
    sales: Floats, shuffled: list[FoldForecast], rolling: list[FoldForecast]
) -> FramePlayer:
    def chart(title: str, trials: list[FoldForecast]) -> charts.Chart:
        frames = [
            [
                charts.Dots(t.train, sales[t.train], "known", charts.GREY, size=5),
                charts.group(t.test, sales[t.test], "hidden", 0),
                charts.group(t.test, t.predicted, "predicted", 1),
            ]
            for t in trials
        ]
        whole = charts.Polyline(np.arange(PAST), sales[:PAST], colour=charts.PALE)
        return charts.Chart(title, [whole], x="month", y="sales", frames=frames)

    captions = [
        f"The shuffled fold has an RMSE of {_rmse([between.errors])}. From an origin after "
        f"{len(after.train)} months it is {_rmse([after.errors])}."
        for between, after in zip(shuffled, rolling, strict=True)
    ]
    views = [chart("A shuffled fold", shuffled), chart("A rolling origin", rolling)]
    return FramePlayer("Fold", captions, views)
