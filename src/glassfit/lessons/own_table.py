"""A user's table, cut down to what a lesson can draw. Every cut is told in the sample's story."""

from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from glassfit.core import urls
from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.files import bare_name
from glassfit.core.remedies import option, spell
from glassfit.lessons.frame import num
from glassfit.lessons.sample import LessonData
from glassfit.present.report.charts import SYMBOLS
from glassfit.tables.options import DEFAULTS, ReadOptions
from glassfit.tables.reader import read

MOST_ROWS = 1000
LEAST_ROWS = 4
MOST_CLASSES = len(SYMBOLS)
COARSE_VALUES, COARSE_SHARE = 4, 0.9


class OwnTable:
    """`columns`, a list or a text with commas, are the candidates; by default, every number."""

    def __init__(
        self, source: str, reading: ReadOptions, target: str | None, columns: str | list[str] | None
    ) -> None:
        self._is_url = urls.postgres_url(source) is not None  # which may hold a password
        self.source, self._reading, self._name = source, reading, bare_name(source)
        asked = columns.split(",") if isinstance(columns, str) else columns or []
        asked = [name for name in asked if name.strip()]
        table = read(source, reading, keep=[target, *asked] if target else asked)
        if isinstance(columns, str) and columns in table.columns:  # one name with a comma in it
            asked = [columns]
        self.findings, self._frame = table.findings, table.frame
        self._target = None if target is None else table.resolve(target)
        self._asked = list(dict.fromkeys(map(table.resolve, asked)))
        self._numbers = [
            column.name
            for column in self._frame
            if column.dtype.is_numeric()
            and column.name != self._target
            and column.drop_nulls().n_unique() > 1
        ]
        if unfit := [name for name in self._asked if name not in self._numbers]:
            raise GlassfitError(
                f"{option.columns} takes numbers that vary, other than the target, so not "
                f"{quoted(unfit)}."
            )

    @cached_property
    def has_classes(self) -> bool:
        """Whether the target is names, or a few whole numbers that repeat."""
        y = self._known_target()
        if not y.dtype.is_numeric():
            return True
        return y.n_unique() <= min(MOST_CLASSES, len(y) / 2) and bool((y == y.round()).all())

    def regression(self, width: int = 1) -> LessonData:
        """Up to `width` columns, and a number to predict."""
        if not (y := self._known_target()).dtype.is_numeric():
            raise GlassfitError(
                f'This lesson predicts a number, and "{y.name}" is not one. Choose another '
                f"{option.target}, or the perceptron or neighbors lesson."
            )
        return _checked(self._telling(width, y.name))

    def classification(self, width: int, most: int = MOST_CLASSES) -> LessonData:
        """Up to `width` columns, and up to `most` classes."""
        sample = _checked(self._telling(width, self._known_target().name))
        if not self.has_classes:
            return _halved(sample)
        if sample.y.dtype.kind == "f":
            names = sample.y.astype(int).astype(str)
            sample = replace(sample.then("", "y = y.astype(int).astype(str)"), y=names)
        return _checked(_commonest(sample, most))

    def unlabelled(self) -> LessonData:
        """Two columns, by preference the first that take many values."""
        names = self._asked or sorted(
            self._numbers, key=lambda c: (self._is_coarse(c), self._frame[c].n_unique() <= 12)
        )
        if len(names) < 2:
            raise GlassfitError(
                f"This lesson draws two columns of numbers, and has {quoted(names) or 'none'}. "
                f"Give a table with two, and name both or neither in {option.columns}."
            )
        return _checked(self._cut(names[:2], None))

    def located(self, code: str) -> str:
        """The listing, to run in any folder. A page may be shared, so it has only the name."""
        if self._is_url:
            return code
        whole = str(Path(urls.file_in(self.source) or self.source).expanduser().absolute())
        return code.replace(f"read_table({self._name!r}", f"read_table({whole!r}", 1)

    def _known_target(self) -> pl.Series:
        if self._target is None:
            raise GlassfitError(
                f"Say which column to predict with {option.target}: {quoted(self._frame.columns)}."
            )
        if (y := self._frame[self._target].drop_nulls()).dtype.is_temporal():
            raise GlassfitError(
                f'"{y.name}" holds dates. Give {option.target} a number or a category.'
            )
        if y.is_empty():
            raise GlassfitError(f'"{y.name}" is empty. Choose another {option.target}.')
        return y

    def _telling(self, width: int, target: str) -> LessonData:
        """The columns asked for, or else those that say most about the target, each alone."""
        if not self._numbers:
            raise GlassfitError(
                f"{self._name} has no column of numbers to draw, beside the target. "
                "`glassfit inspect` shows how each column was read."
            )
        names = sorted(self._numbers, key=lambda c: -self._relevance(c, target))
        if width <= 2:  # these are a chart's axes, where a flag shows only as a few dots
            names.sort(key=self._is_coarse)
        return self._cut((self._asked or names)[:width], target)

    def _is_coarse(self, name: str) -> bool:
        """Whether nearly all of its rows share a few values."""
        counts = self._frame[name].drop_nulls().unique_counts()
        return bool(counts.top_k(COARSE_VALUES).sum() >= COARSE_SHARE * float(counts.sum()))

    def _relevance(self, name: str, target: str) -> float:
        """The share of the column's variance that goes with the target, less for missing cells."""
        x, y = pl.col("x"), pl.col("y")
        pair = pl.DataFrame({"x": self._frame[name], "y": self._frame[target]})
        share = x.mean().over(y).var() / x.var() if self.has_classes else pl.corr(x, y) ** 2
        return float(pair.drop_nulls().select(share.fill_nan(0) * pl.len()).item() or 0)

    def _cut(self, features: list[str], target: str | None) -> LessonData:
        used = [*features, target] if target else features
        rows = self._frame[used].drop_nulls()
        story = f"{quoted(used)} from {self._name}."
        code = f"rows = glassfit.read_table({self._arguments()})[{used}].drop_nulls()"
        if len(self._numbers) > len(features):
            story += spell(
                f" This lesson uses {len(features)} of its {len(self._numbers):,} number "
                f"columns{' beside the target' if self._target else ''}; {option.columns} chooses."
            )
        if dropped := self._frame.height - rows.height:
            story += f" Rows left out for a missing value: {dropped:,}."
        if rows.height > MOST_ROWS:
            story += f" {MOST_ROWS:,} of the {rows.height:,} rows were picked at random."
            code += f".sample({MOST_ROWS}, seed=0)"
            rows = rows.sample(MOST_ROWS, seed=0)
        X, y = rows[features].to_numpy(), np.array(rows[target].to_list() if target else [])
        code += f"\nX = rows[{features}].to_numpy().astype(float)"
        if target:
            kind = "str" if y.dtype.kind == "U" else "float"
            code += f"\ny = rows[{target!r}].to_numpy().astype({kind})"
        return LessonData(X, y, tuple(features), target or "", story, code)

    def _arguments(self) -> str:
        given = {field.name: getattr(self._reading, field.name) for field in fields(ReadOptions)}
        options = [f"{k}={v!r}" for k, v in given.items() if v != getattr(DEFAULTS, k)]
        return ", ".join(["URL" if self._is_url else repr(self._name), *options])


def _checked(sample: LessonData) -> LessonData:
    if len(sample) < LEAST_ROWS:
        raise GlassfitError(
            f"A lesson needs {LEAST_ROWS} complete rows, and this one has {len(sample)}. Add rows, "
            f"or choose other {option.columns}."
        )
    for name, values in [*zip(sample.features, sample.X.T, strict=True), (sample.target, sample.y)]:
        if len(np.unique(values)) == 1:
            raise GlassfitError(f'"{name}" is the same in every row used. Choose another column.')
    return sample


def _halved(sample: LessonData) -> LessonData:
    """Two classes from a number."""
    cut = float(min(np.median(sample.y), np.unique(sample.y)[-2]))
    names = f"over {num(cut)}", f"at most {num(cut)}"
    step = sample.then(
        f'"{sample.target}" is cut near its median, to make two classes.',
        f"y = np.where(y > {cut!r}, {names[0]!r}, {names[1]!r})",
    )
    return replace(step, y=np.where(sample.y > cut, *names))


def _commonest(sample: LessonData, most: int) -> LessonData:
    names, counts = np.unique(sample.y, return_counts=True)
    if len(names) <= most:
        return sample
    kept = names[np.argsort(-counts, kind="stable")[:most]].tolist()
    step = sample.then(
        f"Of its {len(names):,} classes, the {most} commonest are kept: {quoted(kept)}.",
        f"kept = np.isin(y, {kept})\nX, y = X[kept], y[kept]",
    )
    rows = np.isin(sample.y, kept)
    return replace(step, X=sample.X[rows], y=sample.y[rows])
