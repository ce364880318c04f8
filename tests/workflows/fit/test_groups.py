"""Rows of one person, one shop or one original row must not flatter a score or an interval."""

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.tables import parts
from glassfit.tables.reader import read
from glassfit.workflows.checks.people import people, to_split_by

WHO = np.arange(600) // 10
NAMES = [f"{['Ada', 'Bo', 'Cy', 'Di', 'Ed', 'Flo'][i % 6]} {'BCDFGHJKLM'[i // 6]}erg" for i in WHO]

WORDS = [f"Zq{'bcdfgh'[i % 6]}a{'klmnprstvw'[i // 6]}" for i in WHO]


def visits(who=WHO, seed=0):
    """Each has an effect of size 3, which the noise of 1 is small beside."""
    own, x, noise = np.random.default_rng(seed).normal(size=(3, len(who)))
    return {"x": x, "y": 2 * x + 3 * own[who] + noise}


def fit(table, models="linear", **options):
    return glassfit.fit(table, "y", models=models, **options)


def found(model):
    return {finding.code: finding for finding in model.findings}


def coverage(model, table):
    with collect_warnings():
        rows = model.predict(table, interval=0.9)
    return rows.select(pl.col("y").is_between("lower", "upper").mean()).item()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("patient_id", [f"P{i:03}" for i in WHO]),
        ("SubjectID", 1000 + WHO),
        ("Patient #", WHO),
        ("subject", WHO),
        ("id", WHO),
        ("reply to", [f"u{i}@example.org" for i in WHO]),
        ("mobile", 7700900000 + WHO),
        ("reach", [f"(202) 555-01{i:02}" for i in WHO]),
        ("Name", NAMES),
        ("doctor", NAMES),
        ("Kundennummer", WHO),
        ("Pt Name", [f"{word}, Oyelaran" for word in WORDS]),
        ("Lessee", [f"Oyelaran {word}" for word in WORDS]),
        ("agreementid", 1 + WHO),
        ("Obligor", WORDS),
        ("Settlor", [f"{word}, Oyelaran" for word in WORDS]),
        ("Deponent Name", [f"Oyelaran {word}" for word in WORDS]),
        ("who", [f"{['mary', 'oyelaran'][i % 2]} {WORDS[10 * i].lower()}" for i in WHO]),
        ("Loan Number", [f"LN{371 * i:06}" for i in WHO]),
        ("loan_no", 1 + WHO),
        ("Docket No", [f"D-{i}" for i in WHO]),
        ("Enrolment ID", 17 * WHO),
        ("ref", 4455000 + 7 * WHO),
        ("XREF", [f"ZQ{i:05}" for i in WHO]),
        ("misc", [f"{100 + i}-{10 + i}-7391" for i in WHO]),
        ("misc", [f"Ann Lee <u{i}@example.org>" for i in WHO]),
        ("lives at", [f"{i + 1} {WORDS[10 * i]} Road" for i in WHO]),
        ("Home address", [f"{WORDS[10 * i]} {i}" for i in WHO]),
        ("DOB", np.datetime64("1950-01-01") + 211 * WHO),
    ],
)
def test_columns_that_name_people_are_recognised(name, cells):
    table = read({name: cells} | visits())
    assert people(table, table.columns) == [name]
    assert to_split_by(table, [name]) == name


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("customer", np.where(WHO % 2, "retail", "trade")),
        ("customers", WHO),
        ("revenue per customer", WHO),
        ("family", np.minimum(WHO, WHO % 12).clip(0, 9) * (WHO % 3 == 0)),
        ("subject", [f"{'ABCDEFGHIJ'[i % 10]}ology" for i in WHO]),
        ("name", [f"ford model {'abcdefghij'[i % 10]}" for i in WHO]),
        ("name", [f"Store {i}" for i in WHO]),
        ("phone", [f"Pixel {i}" for i in WHO]),
        ("email", [f"Please send me the invoice for order {i} soon" for i in range(600)]),
        ("store_id", WHO),
        ("employee", np.random.default_rng(0).integers(2, 60, 600)),
        ("employee", 2 + WHO),
        ("ref", 5 + 41 * WHO),
        ("Lessee", [f"{word} Ltd" for word in WORDS]),
        ("Week No", 1 + WHO),
        ("Reynolds number", 500 * (1 + WHO)),
        ("Product No", [f"P{i:06}" for i in WHO]),
        ("Branch Name", NAMES),
        ("Store address", [f"{i + 1} {WORDS[10 * i]} Road" for i in WHO]),
        ("market", [f"{word}, TX" for word in WORDS]),
        ("finding", [f"E{i}.9" for i in WHO]),
        ("band", [f"{1000 * i}-{1000 * i + 999}" for i in WHO]),
        ("DOB", np.datetime64("1950-01-01") + 31 * np.arange(600)),
    ],
)
def test_other_columns_are_not(name, cells):
    table = read({name: cells} | visits())
    assert people(table, table.columns) == []


def test_the_target_tells_numbers_that_name_from_numbers_that_count():
    rng = np.random.default_rng(0)
    numbers = rng.integers(2, 60, 600)
    named, counted = visits(numbers), {"y": numbers + rng.normal(size=600)}
    for heading in ("employee", "Docket No"):
        assert people(read({heading: numbers} | named), [heading], "y") == [heading]
        assert people(read({heading: numbers} | counted), [heading], "y") == []


def test_what_has_an_age_and_a_sex_is_a_person_whatever_the_heading():
    traits = {"age": 20 + WHO % 37, "sex": np.where(WHO % 2, "f", "m")}
    labels = {"Hospital No": [f"h{i}" for i in WHO]}
    assert people(read(labels | traits), labels) == ["Hospital No"]
    assert people(read(labels | {"age": traits["age"]}), labels) == []
    assert people(read({"tag": labels["Hospital No"], "age": traits["age"]}), ["tag"]) == ["tag"]


@pytest.mark.parametrize(("name", "options"), [("patient_id", {}), ("shop", {"group": "shop"})])
def test_another_label_for_each_person_or_group_is_set_aside(name, options):
    nearly = ["misspelt", *WORDS[1:]]
    table = {name: WHO, "alias": nearly, "arm": [f"arm {i % 6}" for i in WHO]} | visits()
    assert fit(table, **options).result["features"] == ["arm", "x"]
    assert fit(table, features="alias,x", **options).result["features"] == ["alias", "x"]


@pytest.mark.parametrize(
    ("family", "options"),
    [("additive", {}), ("linear", {"time": "week"}), ("linear", {"group": "patient_id"})],
)
def test_a_word_or_a_level_needs_five_people(family, options, tmp_path):
    rng = np.random.default_rng(0)
    severe, few = rng.random(600) < 0.5, WHO < 12
    table = {
        "patient_id": WHO,
        "week": np.arange(600) % 10,
        "trade": np.where(
            few, [f"zqtrade{i // 4}" for i in WHO], np.where(WHO % 2, "clerk", "nun")
        ),
        "aids": np.where(
            WHO < 2, "cane; zqaid", rng.choice(["cane; lens", "lens; cane", "cane"], 600)
        ),
        "note": [
            f"Mr {word} seen on day {row} with {'severe' if bad else 'mild'} pain"
            for row, (word, bad) in enumerate(zip(WORDS, severe, strict=True))
        ],
        "y": visits()["y"] + 20 * severe + 30 * few + 30 * (WHO < 2) + 20 * (~few & (WHO % 2 == 1)),
    }
    model = fit(table, family, **options)
    model.save(tmp_path / "m.glassfit")
    model.report(tmp_path / "m.html")
    model.export(sql=tmp_path / "m.sql")
    for path in tmp_path.iterdir():
        text = path.read_bytes().decode(errors="ignore").lower()
        assert not [word for word in {"zqtrade", "zqaid", *WORDS} if word.lower() in text]
        assert "clerk" in text or "nun" in text
    assert family == "linear" or "severe" in (tmp_path / "m.sql").read_text()


def test_the_arms_of_a_small_study_keep_their_names():
    who = WHO[:120]
    rows = visits(who)
    table = {"mouse_id": who, "diet": [f"diet {i % 3}" for i in who], "x": rows["x"]}
    model = fit(table | {"y": rows["y"] + 50 * (who % 3)})
    assert model.result["test"]["r2"]["value"] > 0.9


def test_a_household_is_kept_whole_and_a_surname_is_no_person():
    table = read({"person_id": WHO, "household_id": WHO // 2, "surname": NAMES[::-1]})
    assert to_split_by(table, list(table.columns)) == "household_id"
    table = read({"customer_id": np.arange(600), "surname": NAMES})
    assert to_split_by(table, list(table.columns)) is None


@pytest.mark.parametrize("options", [{}, {"drop": "email"}, {"features": "x"}], ids=str)
def test_people_are_split_by_and_kept_out(options, tmp_path):
    table = {"email": [f"u{i}@example.org" for i in WHO]} | visits()
    model = fit(table, out_of_fold=tmp_path / "rows.csv", **options)
    assert model.result["features"] == ["x"]
    assert found(model)["person_column"].columns == ("email",)
    assert pl.read_csv(tmp_path / "rows.csv")["email", "split"].n_unique() == 60
    assert model.result["test"]["r2"]["value"] < 0.6
    assert coverage(model, visits(np.arange(3000), seed=1)) == pytest.approx(0.9, abs=0.07)
    assert model._fitted.schema.group.levels == ()


def test_a_large_file_is_split_by_people_that_were_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "LARGE_BYTES", 1)
    pl.DataFrame({"patient": WHO} | visits()).write_csv(tmp_path / "visits.csv")
    assert parts.is_large(tmp_path / "visits.csv")
    fit(tmp_path / "visits.csv", drop="patient", out_of_fold=tmp_path / "rows.csv")
    assert pl.read_csv(tmp_path / "rows.csv")["patient", "split"].n_unique() == 60


@pytest.mark.parametrize(
    ("name", "family", "options"),
    [
        ("shop", "additive", {}),
        ("store_id", "linear", {"time": "week", "features": "store_id,x"}),
        ("patient", "linear", {"features": "patient,x"}),
    ],
)
def test_shops_stay_with_a_score_and_an_interval_for_a_new_one(name, family, options, reopened):
    def table(who, seed, prefix):
        week = {"week": np.arange(len(who)) % 10} if "time" in options else {}
        return {name: [f"{prefix}{i}" for i in who]} | week | visits(who, seed)

    model = glassfit.Model(reopened(fit(table(WHO, 0, "S"), family, **options)._fitted))
    assert name in model.result["features"]
    assert model.result["test"]["rmse"]["value"] == pytest.approx(1.1, abs=0.2)
    assert model.result["new_groups"]["rmse"]["value"] == pytest.approx(3.2, abs=0.6)
    assert "For a new one, RMSE is" in found(model)["ungrouped"].message
    assert coverage(model, table(np.arange(3000), 1, "new")) == pytest.approx(0.9, abs=0.05)
    known = model.predict(table(WHO, 0, "S"), interval=0.9)
    assert (known["upper"] - known["lower"]).median() < 4.5


@pytest.mark.parametrize("logged", [False, True])
def test_a_new_level_of_any_category_gets_an_interval_that_holds(logged):
    def table(who, seed, prefix):
        rows = visits(who, seed)
        y = np.exp(rows["y"] / 5) if logged else rows["y"]
        return {"town": [f"{prefix}{i}" for i in who], "x": rows["x"], "y": y}

    model = fit(table(WHO, 0, "t"), transform="log" if logged else "none")
    assert model.result["new_groups"]["columns"] == ["town"]
    assert 'list 60 of the 60 values of "town"' in found(model)["listed_levels"].message
    assert coverage(model, table(np.arange(3000), 1, "new")) == pytest.approx(0.9, abs=0.05)


def test_what_other_columns_describe_is_a_group_whatever_its_name():
    size, age = np.random.default_rng(1).normal(size=(2, 60))[:, WHO]
    table = {"tag": ["t" + "o" * i for i in WHO], "size": size, "age": age} | visits()
    assert fit(table).result["new_groups"]["columns"] == ["tag"]
    assert 'keeping each "tag" together' in fit(table, drop="tag").result["validation"]


def test_a_column_that_is_mostly_a_placeholder_gets_no_score_for_new_ones():
    who = np.where(WHO < 20, WHO, 20)
    assert "new_groups" not in fit({"company": [f"c{i}" for i in who]} | visits(who)).result


def test_copies_of_a_row_stay_on_one_side():
    a, b, y = np.random.default_rng(0).normal(size=(3, 200)).repeat(3, axis=1)
    model = fit({"a": a, "b": b, "y": y}, "knn")
    assert model.result["test"]["r2"]["value"] < 0.1
    assert "400 of 600 rows repeat" in found(model)["duplicates"].message
    assert "no_signal" in found(model)
