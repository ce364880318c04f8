"""Find columns that give the target away.

A number is given away by a few columns that add up to it, or multiply to it. A strong honest
relation looks much the same, so short of an exact match it counts only if it is one column, or if
the other columns predict the target too yet add nothing: they are its causes, and the few are its
parts. A class is given away by one column that sorts the rows almost without error. Text
gives a class away by a few phrases that do so, and a number by quoting it.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import entr

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import Finding, quoted
from glassfit.core.remedies import option
from glassfit.model.expressions.text import normalized, occurrences
from glassfit.model.features.phrases import vocabularies
from glassfit.selection.dataset import Dataset
from glassfit.tables.spellings.lists import separator_of

EXAMINED_ROWS = 3000
FEWEST_ROWS = 20
MOST_COLUMNS = 12
MOST_REGRESSORS = 200
EXACT, COPIED, CLOSE = 1e-9, 1e-4, 1e-3  # shares of the target's variance left unexplained
MISSORTED = 0.02  # of the errors that guessing the commonest class makes
MOST_PHRASES = 12  # a rule that needs more is what a model of text is there to learn
QUOTED = 0.9  # of the rows whose target is not the usual one


def find_leaks(dataset: Dataset) -> list[str]:
    """Return the names of the columns that give the target away."""
    if dataset.frame.width < 2 or len(dataset) < FEWEST_ROWS:
        return []
    rows = dataset.take(dataset.some_rows(EXAMINED_ROWS))
    parts = [name for y in rows.task.measured(rows.y) for name in _parts(rows.measured, y)]
    return parts + [column.name for column in rows.frame if _tells_alone(column, rows)]


def _tells_alone(column: pl.Series, rows: Dataset) -> bool:
    binned = (_is_binned_target(column, y) for y in rows.amounts)
    return _sorts_classes(column, rows.strata) or any(binned) or _tells_in_words(column, rows)


def leak_finding(names: Sequence[str], target: str, without: str = "") -> Finding:
    """`without` is a sentence on the score without them."""
    gives, it = ("gives", "it is") if len(names) == 1 else ("give", "they are")
    sentences = [
        f'{quoted(names, MOST_COLUMNS)} {gives} "{target}" away.',
        without,
        f"If {it} not known beforehand, the scores are too good to be true: fit again with "
        f"{option.drop(names)}.",
    ]
    return Finding("leak", tuple(names), " ".join(filter(None, sentences)))


def _sorts_classes(column: pl.Series, y: Array) -> bool:
    """In the column's order, with ties shuffled, does the class almost never change?"""
    if (others := len(y) - np.bincount(y).max()) < 5:
        return False
    rank = column.rank("dense").fill_null(0).to_numpy()
    order = np.lexsort([np.random.default_rng(0).random(len(y)), rank])
    same_value, changes = np.diff(rank[order]) == 0, np.diff(y[order]) != 0
    if column.dtype == pl.String:  # no order among categories, so each must be pure, and repeat
        errors = (changes & same_value).sum() + (np.bincount(rank) == 1).sum()
    else:
        errors = changes.sum() - min((changes & ~same_value).sum(), len(np.unique(y)) - 1)
    return bool(errors <= 2 * MISSORTED * others)


def _is_binned_target(column: pl.Series, y: Floats) -> bool:
    if column.dtype != pl.String or column.n_unique() > len(y) / 3:
        return False
    level = np.unique(column.rank("dense").fill_null(0).to_numpy(), return_inverse=True)[1]
    means = np.bincount(level, y) / np.bincount(level)
    return bool(np.mean((y - means[level]) ** 2) < COPIED * y.var())


def _tells_in_words(column: pl.Series, rows: Dataset) -> bool:
    """Tell whether a part of each cell gives the target away, where the whole cells differ."""
    if column.dtype != pl.String:
        return False
    separator = separator_of(column)
    if not (separator or column.name in rows.texts or column.n_unique() > MOST_PHRASES):
        return False
    if any(_quotes_target(column, y) for y in rows.amounts):
        return True
    values, classes = np.unique(rows.y, return_inverse=True)
    if not 2 <= len(values) <= MOST_PHRASES + 1:
        return False
    held = _phrases_held(column, {separator, ""})
    return any(_phrases_sort_classes(held, classes, silent) for silent in range(len(values)))


def _quotes_target(column: pl.Series, y: Floats) -> bool:
    """Tell whether nearly every cell holds its own row's target, and seldom another row's."""
    numbers = column.str.replace_all(r"(\d),(\d{3})", "$1$2").str.extract_all(r"\d+([.,]\d+)?")
    found = numbers.to_frame("number").with_row_index("row").explode("number").drop_nulls()
    row = found["row"].to_numpy()
    x = found["number"].str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    values, counts = np.unique(y, return_counts=True)
    unusual = y != values[counts.argmax()]  # a loss of 0, say, goes unmentioned

    def quoting(targets: Floats) -> int:
        same = np.abs(x - np.abs(targets[row])) <= np.sqrt(COPIED) * y.std()
        return len(np.unique(row[same & unusual[row]]))

    enough = max(QUOTED * unusual.sum(), FEWEST_ROWS)
    return bool(quoting(y) >= enough > 2 * quoting(np.random.default_rng(0).permutation(y)))


def _phrases_held(column: pl.Series, separators: set[str]) -> sparse.csr_array:
    """Return a row of indicators for each phrase, and one for having any text at all."""
    held = [sparse.csr_array(column.is_not_null().to_numpy()[None].astype(float))]
    for separator in sorted(separators):
        text = normalized(column, separator)
        for words in vocabularies(column, separator):
            rows, which = occurrences(text, words.phrases)
            shape = len(words.phrases), len(column)
            held.append(sparse.csr_array((np.ones(len(rows)), (which, rows)), shape=shape))
    return sparse.vstack(held, format="csr")


def _phrases_sort_classes(held: sparse.csr_array, y: Ints, silent: int) -> bool:
    """Grow a decision list: each phrase names a class, and a row with none is of the `silent` one.

    Among thousands of phrases some fit a few rows by chance. So the list must be far shorter to
    write down than the classes themselves, in which a phrase costs the log of their number.
    """
    counts = np.bincount(y)
    others = len(y) - counts.max()
    affordable = int(len(y) * entr(counts / len(y)).sum() / (2 * np.log(held.shape[0] + 1)))
    said, undecided = np.full(len(y), silent), np.ones(len(y), bool)
    for _ in range(min(affordable, MOST_PHRASES)):
        hits = held @ (np.eye(len(counts))[y] * undecided[:, None])
        wrong = hits.sum(axis=1, keepdims=True) - hits
        gains = np.where(wrong <= MISSORTED * others, hits - wrong, 0)
        gains[:, silent] = 0
        phrase, named = np.unravel_index(gains.argmax(), gains.shape)
        if gains[phrase, named] <= 0:
            break
        decided = undecided & (held[[phrase]].toarray()[0] > 0)
        said[decided], undecided[decided] = named, False
    return bool(others >= 5 and (said != y).sum() <= MISSORTED * others)


def _parts(frame: pl.DataFrame, y: Floats) -> list[str]:
    columns = [c for c in frame if c.dtype.is_numeric() and c.count() >= len(c) / 2]
    if not columns:
        return []
    X = np.column_stack([column.to_numpy() for column in columns])
    both = pl.DataFrame(np.column_stack([X, y]), orient="row", nan_to_null=True)
    ranks = both.select(pl.all().rank()).to_numpy()
    views = [(X, y, MOST_COLUMNS), (ranks[:, :-1], ranks[:, -1], 1)]
    if y.min() > 0:
        views.append((np.log(np.where(X > 0, X, np.nan)), np.log(y), 3))
    found: set[int] = set()
    for values, answer, most in views:
        # A second copy hides behind the first, so look again without what was found.
        while len(found) < min(2 * MOST_COLUMNS, len(columns)) and (
            few := _giveaway(values, answer, sorted(set(range(len(columns))) - found), most)
        ):
            found.update(few)
    return [columns[j].name for j in sorted(found)]


def _giveaway(X: Floats, y: Floats, among: list[int], most: int) -> list[int]:
    """Take the weightiest columns until next to nothing is left, then drop what isn't needed."""
    chosen: list[int] = []
    left = 1.0
    for j in _by_weight(X, y, among)[:most]:
        chosen.append(j)
        if (left := _unexplained(X[:, chosen], y)) <= EXACT:
            break
    if left > CLOSE:
        return []
    for j in reversed(chosen):
        if _unexplained(X[:, [k for k in chosen if k != j]], y) <= max(EXACT, 2 * left):
            chosen.remove(j)
    if left <= EXACT or (len(chosen) == 1 and left <= COPIED):
        return chosen
    rest = [j for j in among if j not in chosen][: len(y) // 5]
    return chosen if _unexplained(_filled(X[:, rest]), y) < 0.7 else []


def _filled(X: Floats) -> Floats:
    """Centred and scaled, with a blank at the centre."""
    known = np.isfinite(X)
    X = X / np.abs(X).max(axis=0, where=known, initial=1e-300)  # or its sum may overflow
    centred = np.where(known, X - np.nansum(X, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    return np.asarray(centred / np.maximum(np.abs(centred).max(axis=0), 1e-300))


def _unexplained(X: Floats, y: Floats) -> float:
    """Return 1 − adjusted R²."""
    known = np.isfinite(X).all(axis=1)
    if known.sum() < max(FEWEST_ROWS, 3 * X.shape[1]) or np.ptp(y[known]) == 0:
        return 1.0
    X, y = _filled(X[known]), _filled(y[known, None])
    error = np.sum((y - X @ np.linalg.lstsq(X, y)[0]) ** 2) / (len(y) - X.shape[1] - 1)
    return float(error / y.var(ddof=1))


def _by_weight(X: Floats, y: Floats, among: list[int]) -> list[int]:
    """Columns by their share in one regression on all, or on as many as the rows can bear.

    Correlation alone would miss revenue − cost, where neither looks like the profit.
    """
    Z, centred = _filled(X[:, among]), y - y.mean()
    Z /= np.maximum(np.linalg.norm(Z, axis=0), 1e-300)
    kept = np.argsort(-np.abs(centred @ Z))[: min(len(y) // 3, MOST_REGRESSORS)]
    weights = np.linalg.lstsq(Z[:, kept], centred, rcond=1e-10)[0]
    return [among[j] for j in kept[np.argsort(-np.abs(weights))][: len(y) // 5]]
