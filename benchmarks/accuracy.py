"""`python -m benchmarks.accuracy FOLDER ...`: test loss, beside CatBoost, EBM and LightGBM.

A FOLDER holds tables and an `index.json` that gives each one's target, task, and id and leaking
columns, as `benchmarks.public_tables` writes them. Everyone has default settings, and the same rows
and columns. The loss is RMSE or log loss.
"""

import argparse
import json
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median, mode
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

import glassfit
from benchmarks.public_tables import TUNED_ON

LEFT_OUT = {"penguins.csv"}  # every loss there is near zero, so a ratio means nothing
MOST_EBM_ROWS, MOST_EBM_COLUMNS = 4000, 30  # it takes many minutes on more
FLOOR = 0.8  # the best that a table's ratio counts as in a mean
Result = dict[str, Any]  # "loss", and for us "chosen", "readable" and "terms"


@dataclass(frozen=True)
class Split:
    train: pl.DataFrame
    test: pl.DataFrame
    target: str
    task: str
    texts: list[str]

    @staticmethod
    def of(folder: Path, entry: dict[str, Any], fifth: int) -> "Split":
        table = glassfit.read_table(folder / entry["file"])
        table = table.drop(*entry["id_columns"], *entry["leaking_columns"], strict=False)
        test = np.random.RandomState(0).permutation(len(table)) % 5 == fifth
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


def splits_in(folders: list[Path], fifth: int = 0) -> Iterator[tuple[str, Split]]:
    for folder in folders:
        for entry in json.loads((folder / "index.json").read_text()):
            if entry["file"] not in LEFT_OUT:
                yield Path(entry["file"]).stem, Split.of(folder, entry, fifth)


def ours(split: Split, **options: Any) -> Result:
    """The model is refitted on all the training rows."""
    model = glassfit.fit(split.train, split.target, task=split.task, **options)
    result, scores = model.result, model.evaluate(split.test)
    chosen = {"chosen": result["chosen"]["name"], "readable": result["readable"]}
    chosen["terms"] = result["size"]["terms"] if result["readable"] else None
    return {"loss": scores["rmse" if split.task == "regression" else "log_loss"]["value"], **chosen}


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
    "default": ours,
    "10 terms": partial(ours, max_terms=10),
    "best": partial(ours, prefer="best"),
    "CatBoost": catboost,
    "LightGBM": lightgbm,
    "EBM": ebm,
    "TF-IDF": tfidf,
}
SHOWN = "default", "10 terms", "best", "additive", "LightGBM"


def measured(name: str, split: Split, kept: Path | None) -> Result | None:
    if kept and kept.exists():
        return json.loads(kept.read_text())
    result = CONTENDERS[name](split)
    if kept:
        kept.write_text(json.dumps(result))
    return result


def ratio(splits: list[dict[str, Result]], name: str, *references: str) -> float | None:
    """Return the geometric mean, over the splits that have both, of a loss over the best other."""
    ratios = [
        row[name]["loss"] / min(others)
        for row in splits
        if name in row and (others := [row[one]["loss"] for one in references if one in row])
    ]
    return geometric_mean(ratios) if ratios else None


def cells_of(splits: list[dict[str, Result]]) -> dict[str, float | None]:
    """The reference is CatBoost's loss or, on text, TF-IDF's if that is lower."""
    own = {name: ratio(splits, name, "CatBoost", "TF-IDF") for name in SHOWN}
    return own | {"additive over EBM": ratio(splits, "additive", "EBM")}


def show(results: dict[str, list[dict[str, Result]]]) -> None:
    cells = {table: cells_of(splits) for table, splits in results.items()}
    columns = [name for name in cells_of([]) if any(own[name] for own in cells.values())]
    print(f"| Table | Chosen | Terms | {' | '.join(columns)} |\n{'|---' * (len(columns) + 3)}|")
    for label, tuned in {"not tuned on": False, "tuned on": True}.items():
        half = [table for table in sorted(results) if (table in TUNED_ON) == tuned]
        fits = {t: [row["default"] for row in results[t] if "default" in row] for t in half}
        for table in half:
            own = (f"{cells[table][name]:.3f}" if cells[table][name] else "" for name in columns)
            print(f"| {table} | {choice_of(fits[table])} | {' | '.join(own)} |")
        ratios = [[max(cells[t][c], FLOOR) for t in half if cells[t][c]] for c in columns]
        means = (f"**{geometric_mean(own):.3f}**" if own else "" for own in ratios)
        every = [one for own in fits.values() for one in own]
        readable = f"{sum(one['readable'] for one in every)} of {len(every)} readable"
        print(f"| **All {label}** | {readable} | {terms_of(every)} | {' | '.join(means)} |")


def choice_of(fits: list[Result]) -> str:
    return f"{mode([one['chosen'] for one in fits] or [''])} | {terms_of(fits)}"


def terms_of(fits: list[Result]) -> str:
    """Return the median among the readable models."""
    terms = [one["terms"] for one in fits if one["readable"]]
    return f"{median(terms):g}" if terms else ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder for the results, to go on from later")
    parser.add_argument("--only", nargs="+", default=CONTENDERS, choices=CONTENDERS)
    parser.add_argument("--skip", nargs="+", default=[], metavar="TABLE")
    parser.add_argument("--splits", type=int, default=3, choices=range(1, 6))
    arguments, results = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for fifth in range(arguments.splits):
        for table, split in splits_in(arguments.folders, fifth):
            if table in arguments.skip:
                continue
            results.setdefault(table, []).append(row := {})
            for name in dict.fromkeys([*arguments.only, "CatBoost", "TF-IDF"]):
                kept = arguments.keep and arguments.keep / f"{table}.{fifth}.{name}.json"
                if result := measured(name, split, kept):
                    row[name] = result
    show(results)


if __name__ == "__main__":
    main()
