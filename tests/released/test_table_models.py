"""A table model that a release saved must open, and say and predict all that it did then.

Each folder `format-N` holds one release's models, with what that release answered. Run this file
under a release to add the folder of its format. It never replaces a file.
"""

import json
import math
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import storage
from glassfit.diagnostics import collect_warnings

HERE = Path(__file__).parent
EVERY_KIND = "size,age,rooms,city,shop,open,day"
SMALL = "size,age,rooms,city,day"
RECIPES = {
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


def answers(model, rows):
    """All that a user can get from a model, as JSON."""
    level = {} if "classes" in model.result else {"interval": 0.8}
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
        "findings": [vars(finding) for finding in model.findings],
    }
    return json.loads(json.dumps(found, default=lambda value: value.tolist()))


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
    else:
        return [] if now == then else [(where, now, then)]
    return [difference for pair in pairs for difference in differences(*pair)]


SAVED = sorted(HERE.glob("format-*/*.glassfit"))


def named(path):
    return f"{path.parent.name}/{path.stem}"


def recorded(path):
    """With one false sentence put right: a model that reads "city" has learned a blank's value."""
    text = path.with_suffix(".json").read_text(encoding="utf-8")
    if not path.stem.startswith(("baseline", "recent")):
        wrong = r'(city\\" is missing in \d+ rows, where) a typical value stands in for it'
        text = re.sub(wrong, r"\1 the model uses its value for a blank", text)
    return json.loads(text)


@pytest.mark.parametrize("path", SAVED, ids=named)
def test_a_released_model_answers_as_it_did_and_again_once_saved_anew(path, tmp_path):
    rows = pl.read_parquet(path.parent / "rows.parquet")
    then = recorded(path)
    assert differences(answers(glassfit.load(path), rows), then) == []
    glassfit.load(path).save(tmp_path / "again.glassfit")
    assert differences(answers(glassfit.load(tmp_path / "again.glassfit"), rows), then) == []


def test_the_first_release_left_a_model_for_every_recipe():
    assert {path.stem for path in SAVED if path.parent.name == "format-1"} == set(RECIPES)


if __name__ == "__main__":
    folder = HERE / f"format-{storage.FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    if not (folder / "rows.parquet").exists():
        table(40, seed=1, stretch=2).write_parquet(folder / "rows.parquet")
    for name, options in RECIPES.items():
        if not (path := folder / f"{name}.glassfit").exists():
            glassfit.fit(table(450, seed=0), **options).save(path)
            found = answers(glassfit.load(path), pl.read_parquet(folder / "rows.parquet"))
            path.with_suffix(".json").write_text(json.dumps(found) + "\n", encoding="utf-8")
