"""A table model that a release saved must open, and say and predict all that it did then.

Each folder `format-N` holds one release's models, with what that release answered. Run this file
under a release to add the folder of its format. It never replaces a file. The rows are made up.
"""

import json
import math
import re
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.core import storage
from glassfit.core.diagnostics import collect_warnings
from glassfit.core.remedies import as_flag, spelling

HERE = Path(__file__).parent
EVERY_KIND = "size,age,rooms,city,shop,open,day"
SMALL = "size,age,rooms,city,day"
FORMAT_1 = {
    **{
        f"{family}-{target}": {"models": family, "target": target, "features": columns}
        for family, columns in [
            ("baseline", EVERY_KIND),
            ("linear", EVERY_KIND),
            ("polynomial", SMALL),
            ("spline", SMALL),
            ("knn", SMALL),
            ("mlp", SMALL),
        ]
        for target in ("amount", "two", "three")
    },
    "recent-amount": {"models": "recent", "target": "amount", "features": SMALL, "time": "day"},
    "recent-three": {"models": "recent", "target": "three", "features": SMALL, "time": "day"},
    "perceptron-two": {"models": "perceptron", "target": "two", "features": SMALL},
    "perceptron-three": {"models": "perceptron", "target": "three", "features": SMALL},
    "curve-exponential": {"models": "curve", "target": "growth", "features": "age"},
    "curve-logistic": {"models": "curve", "target": "uptake", "features": "age"},
    "linear-log": {"models": "linear", "target": "price", "features": SMALL, "group": "shop"},
    "linear-errors": {"models": "linear", "target": "amount", "features": "size,rooms,city"},
    "linear-odds": {"models": "linear", "target": "two", "features": "age,city", "positive": 0},
    "linear-contrasts": {"models": "linear", "target": "three", "features": "age,city"},
    "linear-lost-class": {"models": "linear", "target": "four", "features": SMALL, "weight": "w"},
    "polynomial-years": {"models": "polynomial", "target": "wave", "features": "year"},
    "spline-log": {"models": "spline", "target": "price", "features": SMALL, "transform": "log"},
    "knn-log": {"models": "knn", "target": "price", "features": "size,city", "transform": "log"},
    "mlp-log": {"models": "mlp", "target": "price", "features": "size,city", "transform": "log"},
}
FEW = "size,age,city"


def fit(models, target, features=FEW, rows=200, **options):
    def make():
        return glassfit.fit(wider(rows, 0), target, models=models, features=features, **options)

    return make


def regress(formula, **options):
    return lambda: glassfit.regress(wider(120, 0), formula, **options)


def explore(command, **options):
    return lambda: command(wider(120, 0), features="size,age,city,open,day", **options)


FORMAT_2 = {
    "default-amount": fit(None, "amount", f"{EVERY_KIND},note", 120),
    **{
        f"{family}-{target}": fit(family, target)
        for family in ("baseline", "linear", "lasso", "polynomial", "spline", "knn", "mlp")
        for target in ("amount", "two", "three")
    },
    "perceptron-two": fit("perceptron", "two"),
    "perceptron-three": fit("perceptron", "three"),
    "recent-amount": fit("recent", "amount", time="day"),
    "recent-two": fit("recent", "two", time="day"),
    "seasonal-amount": fit("seasonal", "weekly", "age,date", time="date"),
    "curve-exponential": fit("curve", "growth", "age"),
    "curve-logistic": fit("curve", "uptake", "age"),
    "linear-every-kind": fit("linear", "amount", f"{EVERY_KIND},uses,rate", weight="w"),
    "linear-log": fit("linear", "price", group="shop", transform="log"),
    "linear-counted": fit("linear", "two", count="cases", positive=0),
    "blend-amount": fit("blend,linear,knn", "amount", "size,age,rooms", prefer="best"),
    "blend-three": fit("blend", "three", "size,age,rooms"),
    "additive-amount": fit("additive", "amount", EVERY_KIND, 450, family="gaussian"),
    "additive-two": fit("additive", "two", SMALL, 450),
    "additive-three": fit("additive", "three", SMALL, 450),
    "additive-text": fit("additive", "liked", "age,note,uses", 450),
    "additive-pairs": fit("additive", "crossed", "age,rooms,city,open", 450),
    "additive-monotone": fit("additive", "amount", increasing="size", decreasing="age"),
    "additive-share": fit("additive", "share"),
    "additive-time": fit("additive", "weekly", "age,date", time="date"),
    **{
        f"additive-{family}": fit("additive", target, f"{FEW},w2", family=family, exposure="w2")
        for family, target in [("poisson", "claims"), ("gamma", "price"), ("tweedie", "cost")]
    },
    "regress-gaussian": regress("amount ~ poly(age, 2) * open + log(size) + city", se="hc3"),
    "regress-log": regress("log(price) ~ age + factor(rooms) + day", weight="w2"),
    "regress-binomial": regress("two ~ age + city", family="binomial", cluster="rooms"),
    "regress-poisson": regress("claims ~ age + city", family="poisson", exposure="w2"),
    "regress-negative-binomial": regress("claims ~ age", family="negative-binomial"),
    "regress-gamma": regress("price ~ age + city", family="gamma", count="cases"),
    "cluster-auto": explore(glassfit.cluster),
    "cluster-kmeans": explore(glassfit.cluster, clusters=3, method="kmeans"),
    "cluster-mixture": explore(glassfit.cluster, clusters=2, method="mixture"),
    "density": explore(glassfit.density),
}


def table(rows, seed, stretch=1.0):
    """With `stretch` above 1, rows lie past the training range and have unseen levels."""
    rng = np.random.default_rng(seed)
    size, age = rng.lognormal(0, stretch, rows), 5 + 5 * stretch**2 * rng.uniform(-1, 1, rows)
    rooms = rng.integers(1, 5 * stretch**2, rows) / stretch
    city = rng.choice(["Rome", "Oslo", "São Paulo", "Lima"][: 3 + (stretch > 1)], rows)
    days, year = rng.uniform(0, 800 * stretch, rows), 2012 + np.round(2.4 * (age - 5))
    noise = rng.normal(size=rows)
    signal = np.log(size) + 2 * (rooms % 2) + (city == "Rome") + np.sin(days / 58) + np.sin(age)
    amount = signal + 0.3 * np.log(size) * (age - 5) + noise * (0.1 + age**2 / 100)
    three = np.array(["low", "mid", "top"])[np.digitize(signal + noise, [0.5, 2.5])]
    start = datetime(2020, 1, 1)
    frame = {
        "size": pl.Series(size).scatter(range(0, rows, 17), None),
        "age": age,
        "year": year,
        "rooms": pl.Series(rooms).scatter([3] if stretch > 1 else [], None),
        "city": pl.Series(city).scatter(range(2, rows, 13), None),
        "shop": [f"shop {n}" for n in rng.integers(0, 150 * stretch, rows)],
        "open": rng.random(rows) < 0.7,
        "day": pl.Series([start + timedelta(seconds=int(d * 86400)) for d in days]),
        "w": (np.arange(rows) >= 6) * rng.uniform(1, 2, rows),
        "amount": amount,
        "price": np.exp(signal / 2 + noise / 10),
        "growth": np.exp(age / 3) + noise / 5,
        "uptake": 50 / (1 + np.exp(5 - age)) + noise / 5,
        "wave": np.sin((year - 2012) / 2.5) + noise / 100,
        "two": (signal + noise > 1.5).astype(int),
        "three": three,
        "four": np.where(np.arange(rows) < 6, "lost", three),
    }
    return pl.DataFrame(frame | {"day": frame["day"].scatter(4, None)})


def wider(rows, seed, stretch=1.0):
    """With the kinds of column and of target that format 2 added."""
    frame, rng = table(rows, seed, stretch), np.random.default_rng(seed + 100)
    age, rome, noise = frame["age"].to_numpy(), frame["city"].eq_missing("Rome"), rng.normal
    fine, exposure = rng.random(rows) < 0.5, rng.uniform(0.5, 2, rows)
    uses = [";".join(rng.permutation(["bus", "car", "tram"])[: 1 + i % 2]) for i in range(rows)]
    claims = rng.poisson(
        exposure * np.exp(age / 6 + rome.to_numpy() - 1) * rng.gamma(4, 0.25, rows)
    )
    first = datetime(2020, 1, 1) + timedelta(days=0 if stretch == 1 else 190)
    return frame.with_columns(
        note=pl.Series(
            [f"a {'fine' if f else 'poor'} flat, number {i}" for i, f in enumerate(fine)]
        ),
        uses=pl.Series(uses),
        rate=pl.Series([f"{n}%" for n in rng.integers(0, 100, rows)]),
        date=pl.Series([first + timedelta(days=i) for i in range(rows)]),
        w2=exposure,
        cases=rng.integers(1, 4, rows),
        liked=age + 4 * fine + 3 * np.array(["car" in use for use in uses]) + noise(size=rows),
        crossed=(age - 5) * (2 * rome.to_numpy() + frame["rooms"] - 3) + noise(size=rows) / 3,
        share=1 / (1 + np.exp(5 - age + noise(size=rows) / 3)),
        weekly=20 + 5 * (np.arange(rows) % 7 > 4) + noise(size=rows) / 2,
        claims=claims,
        cost=rng.gamma(2 * claims, 50),
    )


@spelling(as_flag)
def answers(model, rows, reasons=True):
    """All that a user can get from a model, as JSON, with options spelled as the releases did."""
    if not isinstance(model, glassfit.Model):
        with collect_warnings() as warnings:
            predicted = model.predict(rows)[:, rows.width :]
        return {"predictions": predicted.to_dict(as_series=False), "warnings": warnings}
    has_classes = "classes" in model.result or model.result.get("family") == "binomial"
    level = {} if has_classes else {"interval": 0.8}
    with collect_warnings() as warnings:
        predicted = model.predict(rows, **level)[:, rows.width :]
        scores = model.evaluate(rows)
    found = {
        "predictions": predicted.to_dict(as_series=False),
        "warnings": warnings,
        "evaluate": scores,
        "result": model.result,
        "explain": model.explanation,
        "certificate": vars(model.certificate),
        "findings": [
            {"code": one.code, "columns": one.columns, "message": one.message}
            for one in model.findings
        ],
    }
    if reasons:
        with collect_warnings():
            explained = model.predict(rows[:3], reasons=2, contributions=True)
        found["reasons"] = explained[:, rows.width :].to_dict(as_series=False)
    return json.loads(json.dumps(found, default=lambda value: value.tolist()))


def gist(reason):
    """What a reason blames, and whether that raises the prediction, in any release's words."""
    fact, _, change = reason.rpartition(": ")
    factor = re.search(r" × ([\d.,e+-]+|over)", change)
    up = factor and (factor[1] == "over" or float(factor[1].replace(",", "")) > 1)
    return fact, bool(up) or " + " in change or change.startswith("raises")


def differences(now, then, where=""):
    """Where `now` lacks or contradicts what there was `then`. It may have more keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        pairs = [(now.get(key, "(absent)"), then[key], f"{where}.{key}") for key in then]
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        pairs = [(*pair, f"{where}[{i}]") for i, pair in enumerate(zip(now, then, strict=True))]
    elif isinstance(then, float) and isinstance(now, float):
        if end := re.fullmatch(r"\.evaluate\.\w+\.(lower|upper)", where):
            # These held the truth less often than they said, so they may widen, but never narrow.
            now = max(now, then) if end[1] == "lower" else min(now, then)
        same = math.isclose(now, then, rel_tol=1e-9, abs_tol=1e-12) or str(now) == str(then)
        return [] if same else [(where, now, then)]
    elif isinstance(then, str) and where.startswith(".predictions.reason["):
        # What "rows like it have" was one row's value, and is now its neighbourhood's.
        blamed = {str(reason).partition("; rows like it have")[0] for reason in (now, then)}
        return [] if len(blamed) == 1 else [(where, now, then)]
    elif isinstance(then, str) and where.startswith(".reasons.reason_"):
        return [] if gist(now) == gist(then) else [(where, now, then)]
    else:
        return [] if now == then else [(where, now, then)]
    return [difference for pair in pairs for difference in differences(*pair)]


SAVED = sorted(HERE.glob("format-*/*.glassfit"))


def named(path):
    return f"{path.parent.name}/{path.stem}"


def recorded(path):
    """With false sentences put right, and without reasons that told half of a column's effect."""
    text = path.with_suffix(".json").read_text(encoding="utf-8")
    if path.parent.name == "format-1" and not path.stem.startswith(("baseline", "recent")):
        wrong = r'(city\\" is missing in \d+ rows, where) a typical value stands in for it'
        text = re.sub(wrong, r"\1 the model uses its value for a blank", text)
    wrong = r"To predict a table that lacks such a column, fit again with --drop\."
    then = json.loads(re.sub(wrong, "A later table can do without them.", text))
    for term in then.get("explain", {}).get("terms", ()):
        if term.get("sentence", "").startswith("Rare combinations aside"):  # and then quoted one
            del term["sentence"]
    if any(" × " in name for name in then.get("reasons", ())):
        then["reasons"] = {k: v for k, v in then["reasons"].items() if k.startswith("contribution")}
    return then


@pytest.mark.parametrize("path", SAVED, ids=named)
def test_a_released_model_answers_as_it_did_and_again_once_saved_anew(path, tmp_path):
    rows = pl.read_parquet(path.parent / "rows.parquet")
    then = recorded(path)
    assert differences(answers(glassfit.load(path), rows, "reasons" in then), then) == []
    glassfit.load(path).save(tmp_path / "again.glassfit")
    again = answers(glassfit.load(tmp_path / "again.glassfit"), rows, "reasons" in then)
    assert differences(again, then) == []


WITH_REPORTS = [
    path
    for path in HERE.glob("format-2/*.glassfit")
    if not path.stem.startswith(("cluster", "density"))
]


@pytest.mark.parametrize("path", sorted(WITH_REPORTS), ids=named)
def test_a_released_model_still_has_its_report_and_its_exports(path, tmp_path):
    model = glassfit.load(path)
    target = model.explanation["target"]
    model.report(tmp_path / "report.html")
    assert target in (tmp_path / "report.html").read_text(encoding="utf-8")
    if path.stem.startswith(("knn", "blend", "mlp")):  # these have no terms to write out
        return
    with collect_warnings():
        model.export(sql=tmp_path / "model.sql")
        model.export(excel=tmp_path / "model.xlsx")
        model.export(onnx=tmp_path / "model.onnx")
    assert "prediction" in (tmp_path / "model.sql").read_text(encoding="utf-8")
    assert b"prediction" in (tmp_path / "model.onnx").read_bytes()
    with zipfile.ZipFile(tmp_path / "model.xlsx") as workbook:
        assert any(target.encode() in workbook.read(part) for part in workbook.namelist())


@pytest.mark.parametrize(("folder", "recipes"), [("format-1", FORMAT_1), ("format-2", FORMAT_2)])
def test_each_release_left_a_model_for_every_recipe(folder, recipes):
    assert {path.stem for path in SAVED if path.parent.name == folder} == set(recipes)


if __name__ == "__main__":
    folder = HERE / f"format-{storage.FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    if not (folder / "rows.parquet").exists():
        wider(16, seed=1, stretch=2).write_parquet(folder / "rows.parquet")
    for name, make in FORMAT_2.items():
        if not (path := folder / f"{name}.glassfit").exists():
            make().save(path)
            found = answers(glassfit.load(path), pl.read_parquet(folder / "rows.parquet"))
            path.with_suffix(".json").write_text(json.dumps(found) + "\n", encoding="utf-8")
