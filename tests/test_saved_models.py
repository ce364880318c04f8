"""Files saved by earlier releases must open, whole, and give the answers they gave then.

Run this file to save a model for each recipe that has no file yet. It never replaces one.
The files in `saved/` date from when each kind was added. Those in `released/` are as a release
wrote them: run this file under that release, and name the folder.
"""

import contextlib
import json
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.special import expit

import glassfit as g
from glassfit.core.diagnostics import collect_warnings
from glassfit.neural import XOR, ElmanNetwork, HopfieldNetwork
from glassfit.reinforcement import GridWorld, QLearning, backgammon, value_iteration

SAVED = Path(__file__).parent / "saved"
RELEASED = sorted(SAVED.parent.glob("released/format-*/estimators/*.glassfit"))

STEP = np.arange(60)
X = np.column_stack([np.sin(STEP), STEP % 7, np.exp(3 * np.cos(3 * STEP)), STEP / 20])
Y = np.exp(X[:, 3]) + X[:, 0] + X[:, 1] % 2 + 2
CLASS = np.array(["low", "mid", "top"])[np.digitize(Y + 3 * np.cos(STEP), [5, 11])]
SEQUENCES, PATTERNS = X.reshape(12, 5, 4), np.sign(X.T[[0, 2]] - 0.5)
STRIPES = np.arange(768) * np.array([5, 37, 6, 39, 7, 41, 8, 43])[:, None] % 256
STRIPES = STRIPES.astype(np.uint8).reshape(8, 16, 16, 3)
MAZE = GridWorld(["S.", ".G"])
TABLE = pl.DataFrame(
    {
        "day": [date(2020, 1, 1) + timedelta(days=6 * i) for i in range(60)],
        "rooms": STEP % 3,
        "size": pl.Series(X[:, 2]).scatter(range(5), None),
        "city": np.where(X[:, 0] > 0, "Rome", "Oslo"),
        "age": X[:, 3],
        "y": Y + 9 * (STEP % 3 == 1),
        "class": CLASS,
        "top": CLASS == "top",
    }
)
ROW = np.arange(300)
U, V, W = np.sin(ROW), np.cos(ROW**2), np.sin(ROW**3)
LONGER = pl.DataFrame(
    {
        "day": [date(2020, 1, 1) + timedelta(days=int(i)) for i in ROW],
        "u": U,
        "v": V,
        "w": W,
        "city": np.where(V > 0, "Rome", "Oslo"),
        "note": [f"a {'fine' if W[i] > 0 else 'poor'} flat, number {i}" for i in ROW],
        "share": expit(3 * U * np.sign(V) + 2 * np.sign(W) + ROW / 75 - 2 + np.sin(ROW**4) / 5),
        "y": 2 * U + V + np.sin(3 * V * W) + np.sin(ROW**4) + ROW / 90,
    }
)
USES = [";".join(np.roll(["bus", "car", "tram"], i)[: 1 + i // 3 % 2]) for i in ROW]
OPTIONS = LONGER.with_columns(uses=pl.Series(USES))
CODED = LONGER.with_columns(
    u=np.select([ROW % 10 == 1, ROW % 10 == 2], [-999, 9999], U),
    y=pl.col("y") + 5 * (ROW % 10 == 1),
)
SHOPS = LONGER.with_columns(
    day=pl.Series([date(2020, 1, 6) + timedelta(days=int(i + i // 5 * 2)) for i in ROW]),
    u=U + 9 * (V > 0),
    shop=pl.Series([f"shop {i % 10}" for i in ROW]),
    y=U + ROW % 10 + W / 3,
)
BENT = pl.DataFrame(np.random.default_rng(0).uniform(-2, 2, (600, 2)), ["u", "v"]).with_columns(
    y=pl.col("u") ** 2 + 3 * pl.col("v")
)
SUMMED = LONGER.with_columns(y=np.sin(2 * U + V - W) + np.sin(ROW**4) / 10)
NET = {"max_iter": 2, "random_state": 0}


def cohort(rows=400):
    random = np.random.RandomState(0)
    a, b = random.uniform(size=(2, rows))
    years = random.exponential(np.exp(1 - 2 * a - b))
    return pl.DataFrame({"a": a, "b": b, "years": years.clip(0, 3), "died": years < 3})


COHORT = cohort()


def table_model(family, target="y", features="day,rooms,size,city", table=TABLE, **options):
    options = {"test_size": 0.25, "validation_size": 0.3} | options
    return lambda: g.fit(table, target, features=features, models=family, **options)


def table_answers(model, table=TABLE):
    assert "Certificate" in model.explain()
    assert "What each column does" in model._repr_html_()
    added = model.predict(table[:6], interval=0.8 if "classes" not in model.result else None)
    return added[:, table.width :].select(pl.selectors.float()).to_numpy()


def regress_answers(model):
    assert "Joint tests" in model._repr_html_()
    return model.predict(TABLE[:6], interval=0.8)["prediction", "lower", "upper"].to_numpy()


def predict(model):
    return model.predict(X[:6])


def probabilities(model):
    return model.predict_proba(X[:6])


def limits(model):
    return model.predict_interval(X[:6])


def pictures(**options):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for i, pixels in enumerate(STRIPES):
            Path("stripes", "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(f"stripes/{'ab'[i % 2]}/{i}.png")
        return g.fit("stripes", **options)


RECIPES = {
    "table-baseline": (table_model("baseline", "class"), table_answers),
    "table-recent": (table_model("recent", time="day"), table_answers),
    "table-seasonal": (table_model("seasonal", time="day"), table_answers),
    "table-linear": (table_model("linear", transform="log"), table_answers),
    "table-logistic": (table_model("linear", "top", "age,city"), table_answers),
    "table-perceptron": (table_model("perceptron", "class"), table_answers),
    "table-lasso": (table_model("lasso"), table_answers),
    "table-lasso-classes": (table_model("lasso", "class"), table_answers),
    "table-polynomial": (table_model("polynomial", weight="age"), table_answers),
    "table-spline": (table_model("spline", "class"), table_answers),
    "table-curve": (table_model("curve", features="age"), table_answers),
    "table-knn": (table_model("knn", "top"), table_answers),
    "table-mlp": (table_model("mlp", features="age,city"), table_answers),
    "table-additive": (
        table_model("additive", "share", "day,u,city,note", LONGER),
        lambda model: table_answers(model, LONGER),
    ),
    "table-index": (
        table_model("additive", "y", "u,v,w", SUMMED, max_terms=2),
        lambda model: table_answers(model, SUMMED),
    ),
    "table-weak-segments": (
        table_model("linear", "y", "u,v", BENT),
        lambda model: table_answers(model, BENT),
    ),
    "table-options": (
        table_model("linear", "y", "u,uses", OPTIONS),
        lambda model: table_answers(model, OPTIONS),
    ),
    "table-missing-codes": (
        table_model("additive", "y", "u,v", CODED),
        lambda model: table_answers(model, CODED),
    ),
    "table-coded-line": (
        table_model("linear", "y", "u,v", CODED),
        lambda model: table_answers(model, CODED),
    ),
    "table-shops": (
        table_model("linear", "y", "day,u,shop", SHOPS),
        lambda model: table_answers(model, SHOPS.with_columns(shop=pl.lit("new"))),
    ),
    "table-rate": (
        table_model("additive", "y", "rooms,size", TABLE[1:], exposure="age"),
        table_answers,
    ),
    "table-event": (
        table_model("additive", "years", "a,b", COHORT, event="died", pairs="a:years"),
        lambda model: model.predict(COHORT[:6], at=[0.3, 1]).select("^risk_.*$").to_numpy(),
    ),
    "table-quantiles": (
        table_model("additive", "years", "a,b", COHORT, quantiles="0.1,0.9", transform="none"),
        lambda model: model.predict(COHORT[:6]).select("^quantile_.*$").to_numpy(),
    ),
    "table-edited": (
        lambda: table_model("additive", "y", "u,v", CODED, bins=3)().edit(
            CODED, why="policy", cuts="v=-0.5,0.5"
        ),
        lambda model: table_answers(model, CODED),
    ),
    "table-blend": (
        table_model(
            "blend,linear,knn", "y", "u,v,w,day", LONGER, prefer="best", validation_size=None
        ),
        lambda model: table_answers(model, LONGER),
    ),
    "additive-regressor": (lambda: g.AdditiveRegressor(exposure=2).fit(X, Y), predict),
    "additive-classifier": (lambda: g.AdditiveClassifier().fit(X, CLASS), probabilities),
    "table-regress": (
        lambda: g.regress(TABLE, "sqrt(y) ~ poly(age, 2) * city + factor(rooms) + log(size) + day"),
        regress_answers,
    ),
    "linear": (lambda: g.LinearRegression(solver="gd", max_iter=3, trace=True).fit(X, Y), limits),
    "ridge": (lambda: g.Ridge().fit(X, Y), limits),
    "ridge-cv": (lambda: g.RidgeCV().fit(X, Y), limits),
    "polynomial": (lambda: g.PolynomialRegression(2).fit(X, Y), limits),
    "spline": (lambda: g.SplineRegression(3).fit(X, Y), limits),
    "exponential-curve": (lambda: g.CurveRegression("exponential", 3).fit(X, Y), limits),
    "logistic-curve": (lambda: g.CurveRegression("logistic", 3).fit(X, np.tanh(Y / 9)), limits),
    "logistic": (lambda: g.LogisticRegression(trace=True).fit(X, CLASS), probabilities),
    "logistic-l1": (lambda: g.LogisticRegression(l1_ratio=1).fit(X, CLASS), probabilities),
    "lasso": (lambda: g.Lasso(0.5).fit(X, Y), predict),
    "lasso-cv": (lambda: g.LassoCV(alphas=5).fit(X, Y), predict),
    "elastic-net": (lambda: g.ElasticNet(0.5).fit(X, np.c_[Y, STEP]), predict),
    "elastic-net-cv": (lambda: g.ElasticNetCV(l1_ratio=[0.5, 1], alphas=5).fit(X, Y), predict),
    "poisson": (lambda: g.PoissonRegressor().fit(X, Y), predict),
    "gamma": (lambda: g.GammaRegressor().fit(X, Y), predict),
    "tweedie": (lambda: g.TweedieRegressor(power=1.5).fit(X, Y), predict),
    "ridge-positive": (lambda: g.Ridge([1, 9], positive=True).fit(X, np.c_[Y, STEP]), predict),
    "knn-pairwise": (lambda: g.KNeighborsRegressor(p=3).fit(X, Y), predict),
    "perceptron": (
        lambda: g.Perceptron(max_iter=2, trace=True).fit(X, CLASS),
        lambda model: model.partial_fit(X, CLASS).decision_function(X[:6]),
    ),
    "knn-regressor": (lambda: g.KNeighborsRegressor().fit(X, Y), predict),
    "knn-classifier": (lambda: g.KNeighborsClassifier().fit(X, CLASS), probabilities),
    "kmeans": (lambda: g.KMeans(3, random_state=0).fit(X), lambda model: model.transform(X[:6])),
    "mixture": (lambda: g.GaussianMixture(2, random_state=0).fit(X), probabilities),
    "table-clusters": (
        lambda: g.cluster(TABLE, clusters=2, method="mixture", features="day,size,city,top"),
        lambda model: model.predict(TABLE[:6])["cluster", "probability"].to_numpy(),
    ),
    "table-density": (
        lambda: g.density(TABLE, features="day,size,city,top"),
        lambda model: model.predict(TABLE[:6])["log_density", "unusualness"].to_numpy(),
    ),
    "density": (lambda: g.KernelDensity().fit(X), lambda model: model.score_samples(X[:6])),
    "mlp-regressor": (lambda: g.MLPRegressor((4,), **NET).partial_fit(X, Y), predict),
    "mlp-classifier": (lambda: g.MLPClassifier((4,), **NET).fit(X, CLASS), probabilities),
    "convnet": (
        lambda: g.ConvNetClassifier(
            filters=(2,), hidden_layer_sizes=(4,), image_shape=(2, 2), **NET
        ).fit(X, CLASS),
        probabilities,
    ),
    "elman": (
        lambda: ElmanNetwork(hidden_size=3, **NET).fit(SEQUENCES, Y[:12]),
        lambda model: model.predict(SEQUENCES[:3]),
    ),
    "hopfield": (
        lambda: HopfieldNetwork().fit(PATTERNS[:, :12]),
        lambda m: m.energy(PATTERNS[:, :12]),
    ),
    "circuit": (lambda: XOR, lambda model: model([[0, 1], [1, 1]])),
    "descent": (
        lambda: g.optimize.gradient_descent(lambda x: x @ x, lambda x: 2 * x, [3.0], lipschitz=4),
        lambda descent: descent.certificate.bound(5, 3),
    ),
    "q-learning": (
        lambda: QLearning(episodes=20, random_state=0, trace=True).fit(MAZE),
        lambda agent: [agent.predict(0), *agent.values_],
    ),
    "pictures-convnet": (
        lambda: pictures(pretrained=False),
        lambda model: model._found.classifier.probabilities(STRIPES[::3]),
    ),
    "pictures-pretrained": (
        lambda: pictures(pretrained=True),
        lambda model: model._found.classifier.probabilities(np.resize(Y / 50, (3, 512))),
    ),
    "plan": (lambda: value_iteration(MAZE), lambda plan: plan.values),
    "backgammon": (
        lambda: backgammon.TDNetwork(games=1000, hidden_units=4, random_state=0).fit(),
        lambda net: net.rate(backgammon.legal_plays(backgammon.OPENING, (6, 5))),
    ),
}


def answers(name, folder=SAVED):
    with collect_warnings():
        return np.asarray(RECIPES[name][1](g.load(folder / f"{name}.glassfit")))


@pytest.mark.parametrize(
    "path",
    [*(SAVED / f"{name}.glassfit" for name in RECIPES), *RELEASED],
    ids=lambda path: path.relative_to(SAVED.parent).as_posix(),
)
def test_a_saved_file_gives_the_answers_it_gave(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    given = answers(path.stem, path.parent)
    # Processors sum in different orders, which shows in an answer that is computed in float32.
    assert_allclose(given, expected, rtol=1e-6, atol=max(1e-9, 16 * np.finfo(given.dtype).eps))


@pytest.mark.parametrize("name", RECIPES)
def test_a_file_saved_anew_in_the_current_format_gives_them_too(name, tmp_path):
    g.save(g.load(SAVED / f"{name}.glassfit"), tmp_path / f"{name}.glassfit")
    assert_array_equal(answers(name, tmp_path), answers(name))


def test_only_a_trained_model_of_ours_is_saved(tmp_path):
    for model, cause in [(g.Ridge(), "not fitted"), ({"w": 1}, "not a dict")]:
        with pytest.raises(g.GlassfitError, match=cause):
            g.save(model, tmp_path / "model")


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else SAVED
    for name, (make, _) in RECIPES.items():
        # A release's table models have fuller answers, which released/test_table_models.py keeps.
        wanted = folder == SAVED or not name.startswith("table-")
        if wanted and not (folder / f"{name}.glassfit").exists():
            with collect_warnings():
                g.save(make(), folder / f"{name}.glassfit")
            (folder / f"{name}.json").write_text(json.dumps(answers(name, folder).tolist()) + "\n")
