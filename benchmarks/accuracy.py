"""`python -m benchmarks.accuracy FOLDER ...`: test loss, beside CatBoost, EBM and LightGBM.

A FOLDER holds tables and an `index.json` that gives each one's target, task, and id and leaking
columns. Everyone has default settings, and the same rows and columns. The loss is RMSE or log loss.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

import glassfit

LEFT_OUT = {"penguins.csv"}  # every loss there is near zero, so a ratio means nothing
MOST_EBM_ROWS, MOST_EBM_COLUMNS = 4000, 30  # it takes many minutes on more
Result = dict[str, Any]  # "loss", "seconds" of processor time, and for us "chosen" and "readable"


@dataclass(frozen=True)
class Split:
    train: pl.DataFrame
    test: pl.DataFrame
    target: str
    task: str
    texts: list[str]

    @staticmethod
    def of(folder: Path, entry: dict[str, Any]) -> "Split":
        table = glassfit.read_table(folder / entry["file"])
        table = table.drop(*entry["id_columns"], *entry["leaking_columns"], strict=False)
        test = np.random.RandomState(0).permutation(len(table)) % 5 == 0
        about = entry["target"], entry["task"], entry.get("text", [])
        return Split(table.filter(~test), table.filter(test), *about)

    @property
    def is_all_text(self) -> bool:
        return len(self.texts) == self.train.width - 1

    def scored(self, predicted: np.ndarray, classes: Any = None) -> float:
        y = self.test[self.target].to_numpy()
        if self.task == "regression":
            return float(np.sqrt(np.mean((predicted - y) ** 2)))
        return float(-np.log(predicted[y[:, None] == classes].clip(1e-6)).mean())


def splits_in(folders: list[Path]) -> Iterator[tuple[str, Split]]:
    for folder in folders:
        for entry in json.loads((folder / "index.json").read_text()):
            if entry["file"] not in LEFT_OUT:
                yield Path(entry["file"]).stem, Split.of(folder, entry)


def ours(split: Split, **options: Any) -> Result:
    """The model is refitted on all the training rows, and the whole of `fit` is timed."""
    model = glassfit.fit(split.train, split.target, task=split.task, **options)
    result, scores = model.result, model.evaluate(split.test)
    chosen = {"chosen": result["chosen"]["name"], "readable": result["readable"]}
    return {"loss": scores["rmse" if split.task == "regression" else "log_loss"]["value"], **chosen}


def estimator(split: Split) -> Result:
    """One fit of the additive model, as each peer makes one."""
    X, y, test = split.train.drop(split.target), split.train[split.target], split.test
    if split.task == "regression":
        return {
            "loss": split.scored(glassfit.AdditiveRegressor().fit(X, y).predict(test[X.columns]))
        }
    model = glassfit.AdditiveClassifier().fit(X, y.to_numpy())
    return {"loss": split.scored(model.predict_proba(test[X.columns]), model.classes_)}


def peer_frames(split: Split) -> tuple[Any, Any, np.ndarray, list[str]]:
    """Return the training and test rows, the targets, and the categories. A date is a number."""
    both = pl.concat([split.train, split.test]).drop(split.target)
    both = both.with_columns(cs.string().fill_null(""), cs.temporal().dt.epoch("s"))
    both = both.rename(lambda name: f"x{both.columns.index(name)}")
    X = both.with_columns(cs.string().cast(pl.Categorical)).to_pandas()
    train, test, y = (
        X[: len(split.train)],
        X[len(split.train) :],
        split.train[split.target].to_numpy(),
    )
    return train, test, y, both.select(cs.string()).columns


def peer(split: Split, regressor: Callable[..., Any], classifier: Callable[..., Any]) -> Result:
    train, test, y, categories = peer_frames(split)
    if split.task == "regression":
        return {"loss": split.scored(regressor(categories).fit(train, y).predict(test))}
    classes, codes = np.unique(y, return_inverse=True)
    model = classifier(categories).fit(train, codes)
    return {"loss": split.scored(model.predict_proba(test), classes)}


def catboost(split: Split, threads: int = 1) -> Result | None:
    from catboost import CatBoostClassifier, CatBoostRegressor

    def make(kind: Any, categories: list[str]) -> Any:
        return kind(
            cat_features=categories, verbose=0, allow_writing_files=False, thread_count=threads
        )

    kinds = partial(make, CatBoostRegressor), partial(make, CatBoostClassifier)
    return None if split.is_all_text else peer(split, *kinds)


def lightgbm(split: Split) -> Result | None:
    from lightgbm import LGBMClassifier, LGBMRegressor

    quiet = {"verbose": -1, "n_jobs": 1}
    kinds = (lambda _: LGBMRegressor(**quiet)), (lambda _: LGBMClassifier(**quiet))
    return None if split.is_all_text else peer(split, *kinds)


def ebm(split: Split) -> Result | None:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    if split.texts or split.train.height > MOST_EBM_ROWS or split.train.width > MOST_EBM_COLUMNS:
        return None
    return peer(
        split,
        lambda _: ExplainableBoostingRegressor(n_jobs=1),
        lambda _: ExplainableBoostingClassifier(n_jobs=1),
    )


def tfidf(split: Split) -> Result | None:
    """A linear model on the texts' words, pairs and runs of letters, and on the other columns."""
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    if not split.texts:
        return None
    y, others = split.train[split.target].to_numpy(), split.train.drop(split.target, *split.texts)
    train, test = (
        rows.drop(split.target).cast(pl.String).fill_null("").to_pandas()
        for rows in (split.train, split.test)
    )
    sorts = [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 4)}]
    features = make_column_transformer(
        *(
            (TfidfVectorizer(min_df=2, sublinear_tf=True, **s), name)
            for s in sorts
            for name in split.texts
        ),
        (OneHotEncoder(handle_unknown="ignore"), others.columns),
    )
    if split.task == "regression":
        model = make_pipeline(features, RidgeCV(np.logspace(-1, 2, 7))).fit(train, y)
        return {"loss": split.scored(model.predict(test))}
    model = make_pipeline(features, LogisticRegression(C=30, tol=1e-5, max_iter=300)).fit(train, y)
    return {"loss": split.scored(model.predict_proba(test), model.classes_)}


CONTENDERS: dict[str, Callable[[Split], Result | None]] = {
    "additive": partial(ours, models=["additive"]),
    "estimator": estimator,
    "default": ours,
    "best": partial(ours, prefer="best"),
    "CatBoost": catboost,
    "LightGBM": lightgbm,
    "EBM": ebm,
    "TF-IDF": tfidf,
}


def measured(name: str, split: Split, kept: Path | None) -> Result | None:
    if kept and kept.exists():
        return json.loads(kept.read_text())
    start = time.process_time()
    result = (found := CONTENDERS[name](split)) and found | {"seconds": time.process_time() - start}
    if kept:
        kept.write_text(json.dumps(result))
    return result


def show(results: dict[str, dict[str, Result]]) -> None:
    """Losses as ratios to the reference: CatBoost's or, on text, TF-IDF's if that is lower."""
    columns = ["additive", "default", "best", "LightGBM", "EBM"]
    print(f"| Table | Reference | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
    ratios: dict[str, dict[str, float]] = {name: {} for name in columns}
    for table, row in results.items():
        reference = min(row[name]["loss"] for name in ("CatBoost", "TF-IDF") if name in row)
        cells = dict.fromkeys(columns, "")
        for name in set(columns) & set(row):
            ratios[name][table] = row[name]["loss"] / reference
            chosen = f" {row[name]['chosen']}" if name in ("default", "best") else ""
            cells[name] = f"{ratios[name][table]:.3f}{chosen}"
        print(f"| {table} | {reference:.5g} | {' | '.join(cells.values())} |")
    tables = sorted(results)
    for label, some in {"all": tables, "odd": tables[::2], "even": tables[1::2]}.items():
        whole = [ratios[name] if len(ratios[name]) == len(tables) else None for name in columns]
        means = (f"{geometric_mean(map(own.get, some)):.3f}" if own else "" for own in whole)
        print(f"| **Geometric mean, {label}** | | {' | '.join(means)} |")
    for own, name in product(("estimator", "additive", "default"), ("CatBoost", "LightGBM", "EBM")):
        pairs = [(row[own], row[name]) for row in results.values() if {own, name} <= set(row)]
        for key in ("loss", "seconds") if pairs else ():
            mean = geometric_mean(a[key] / b[key] for a, b in pairs)
            print(f"{own} over {name}, {key}: {mean:.4f} on {len(pairs)} tables")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder for the results, to go on from later")
    parser.add_argument("--only", nargs="+", default=CONTENDERS, choices=CONTENDERS)
    parser.add_argument("--skip", nargs="+", default=[], metavar="TABLE")
    arguments, results = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for table, split in splits_in(arguments.folders):
        if table in arguments.skip:
            continue
        results[table] = {}
        for name in dict.fromkeys([*arguments.only, "CatBoost", "TF-IDF"]):
            kept = arguments.keep and arguments.keep / f"{table}.{name}.json"
            if result := measured(name, split, kept):
                results[table][name] = result
    show(dict(sorted(results.items())))


if __name__ == "__main__":
    main()
