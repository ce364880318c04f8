import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import glassfit

MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.fixture(scope="module")
def penguins(examples):
    return glassfit.cluster(examples / "penguins.csv", features=MEASURES)


def test_the_penguins_measurements_give_the_species_whatever_the_seed(penguins, examples):
    assert adjusted_rand_score(penguins.rows["species"], penguins.rows["cluster"]) > 0.9
    other = glassfit.cluster(examples / "penguins.csv", features=MEASURES, seed=1)
    assert other.rows.equals(penguins.rows)
    assert min(profile["stability"] for profile in penguins.result["profiles"]) > 0.9


def test_the_three_irises_are_found():
    X, species = load_iris(return_X_y=True)
    assert adjusted_rand_score(species, glassfit.cluster(pl.DataFrame(X)).rows["cluster"]) > 0.85


def check_rules(found, frame):
    """Each rule, as printed, is run by Polars' SQL."""
    for profile in found.result["profiles"]:
        rule, members = profile["rule"], found.rows["cluster"] == profile["cluster"]
        tests = [
            f"{c['column']} {c['relation']} {str(c['value']).replace('[', '(').replace(']', ')')}"
            for c in rule["conditions"]
        ]
        met = frame.sql(f"select coalesce({' and '.join(tests)}, false) from self").to_series()
        assert rule["precision"] == pytest.approx(members.filter(met).mean())
        assert rule["recall"] == pytest.approx(met.filter(members).mean())
        assert min(rule["precision"], rule["recall"]) > 0.8
        assert all(
            str(c["value"]).strip("[]'").removesuffix(".0") in rule["text"]
            for c in rule["conditions"]
        )


def test_a_rule_has_the_precision_that_it_states(penguins, examples):
    check_rules(penguins, pl.read_csv(examples / "penguins.csv", null_values="NA"))


def test_a_rule_gives_a_range_and_dates_as_they_are_written():
    days = np.datetime64("2024-01-01") + np.r_[0:30, 200:230, 400:430]
    found = glassfit.cluster({"day": days}, method="gaps")
    low, high = found.result["profiles"][1]["rule"]["text"].split(" < day ≤ ")
    assert str(days[29]) <= low < str(days[30]) < str(days[59]) <= high < str(days[60])


def test_a_mixture_reads_categories_and_blanks():
    random, truth = np.random.default_rng(0), np.arange(300) % 2
    x, y = random.normal(size=(2, 300)) + 3 * truth
    x[:60], y[30:90] = np.nan, np.nan
    kind = np.where(random.random(300) < 0.03 + 0.94 * truth, "new", "old")
    frame = pl.DataFrame({"x": x, "y": y, "kind": kind}).fill_nan(None)
    found = glassfit.cluster(frame, method="mixture")
    assert found.result["clusters"] == 2
    assert adjusted_rand_score(truth[30:60], found.rows["cluster"][30:60]) > 0.7  # by kind alone
    assert found.rows["probability"][30:60].max() < found.rows["probability"][90:].median()
    check_rules(found, frame)


def test_slices_of_one_round_cloud_are_unstable():
    cloud = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 4)))
    found = glassfit.cluster(cloud, clusters=3, method="kmeans")
    assert [finding.code for finding in found.findings] == [
        "unstable_cluster",
        "no_clear_structure",
    ]


def test_one_far_row_does_not_make_sound_clusters_unstable():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 2)) + np.repeat([[0, 0], [4.5, 0], [0, 4.5]], 80, axis=0)
    found = glassfit.cluster(pl.DataFrame(np.vstack([X, [60, 0]])))
    assert [profile["stability"] > 0.9 for profile in found.result["profiles"]] == [True] * 3


def test_an_unknown_method_is_refused():
    with pytest.raises(glassfit.GlassfitError, match='Did you mean "mixture"'):
        glassfit.cluster({"x": [1.5, 2, 3]}, method="mixtures")
