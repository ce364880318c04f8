"""What `cluster` and `density` save: a model that adds their columns to new rows."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from glassfit.core import storage
from glassfit.core.diagnostics import Finding, GlassfitError, counted, warn
from glassfit.core.disclosure import POOLED
from glassfit.core.files import PathLike
from glassfit.core.ownership import sparing
from glassfit.core.remedies import option
from glassfit.model.noticed import Noticed
from glassfit.model.request import PredictionRequest
from glassfit.tables import reader
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions, read_options
from glassfit.tables.parts import read_parts
from glassfit.tables.table import Table
from glassfit.tables.write import writer
from glassfit.workflows.explore.layout import BLANK, UNSEEN, ColumnCoding

_DOUBTS = {
    "imputed": "is missing",
    "unseen_category": "has a level that was not seen in training",
    "rare_category": "has a level that was rare or not seen in training",
    "out_of_range": "is outside the training range",
}


@dataclass(frozen=True, eq=False, repr=False)
class RowModel(ABC):
    layout: ColumnCoding

    command: ClassVar[str]
    holds_rows: ClassVar[bool] = False

    @abstractmethod
    def added(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the added columns, for rows as `ColumnCoding.plain` gives them."""

    def predict(self, table: Source, *, prefix: str = "", **reading: Any) -> pl.DataFrame:
        """The table's columns, the model's, and `caution`. `reading` is as for `read_table`."""
        run = _Run(self, prefix)
        ((rows, added),) = run.of(
            [reader.read_as(table, self.layout.columns, read_options(reading))]
        )
        for finding in run.findings:
            if finding.code not in ("imputed", "out_of_range"):
                warn(finding.message)
        return rows.cells.hstack(added.with_columns(pl.selectors.string().fill_null("")))

    def save(self, path: PathLike) -> None:
        """Write the model file, which `glassfit.load` opens."""
        with sparing(self.layout.origin, path):
            storage.write(self, path)

    def write_predictions(
        self, table: Source, path: PathLike | None, request: PredictionRequest, reading: ReadOptions
    ) -> list[Finding]:
        """Predict in bounded memory, to a file or to standard output, and return the findings."""
        if not request.is_plain:
            raise GlassfitError(
                f"This model is from `glassfit {self.command}`. Intervals, thresholds, costs, "
                f"{option.reasons} and {option.contributions} need one from `glassfit fit`."
            )
        run = _Run(self, request.prefix)
        with sparing(self.layout.origin, path):
            writer.write(run.of(read_parts(table, self.layout.columns, reading)), path)
        return run.findings


class _Run:
    """Its `findings` are those of the parts that it has been given so far."""

    def __init__(self, model: RowModel, prefix: str) -> None:
        self.model, self.prefix, self.noticed = model, prefix, Noticed()
        self.doubts = Counter[tuple[str, str]]()

    def of(self, parts: Iterable[Table]) -> Iterator[tuple[Table, pl.DataFrame]]:
        for table in parts:
            self.noticed.add(table.findings)
            frame = self.model.layout.plain(table)
            added = self.model.added(frame).hstack([self._cautions(frame, table)])
            yield table, writer.with_prefix(table, added, self.prefix)

    @property
    def findings(self) -> list[Finding]:
        return self.noticed.findings() + [
            Finding(code, (name,), f'"{name}" {_DOUBTS[code]} in {counted(rows, "row")}.')
            for (code, name), rows in self.doubts.items()
        ]

    def _cautions(self, frame: pl.DataFrame, table: Table) -> pl.Series:
        texts = [pl.repeat(None, frame.height, dtype=pl.String), *map(pl.lit, table.cautions)]
        for code, name, where in self._doubtful(frame):
            if rows := int(where.sum()):
                self.doubts[code, name] += rows
                texts.append(pl.when(pl.Series(where)).then(pl.lit(f"{name} {_DOUBTS[code]}")))
        joined = pl.concat_str(texts, separator="; ", ignore_nulls=True)
        return pl.select(caution=joined.replace("", None)).to_series()

    def _doubtful(self, frame: pl.DataFrame) -> Iterator[tuple[str, str, Any]]:
        layout = self.model.layout
        numbers, codes = layout.encoded(frame)
        outside = (numbers < layout.low) | (numbers > layout.high)
        for name, values, beyond in zip(layout.number_names, numbers.T, outside.T, strict=True):
            yield from [("imputed", name, values != values), ("out_of_range", name, beyond)]
        for name, own in zip(layout.category_names, codes.T, strict=True):
            yield from [("imputed", name, own == BLANK), ("unseen_category", name, own == UNSEEN)]
        for name in (category.column for category in layout.categories if category.withheld):
            yield "rare_category", name, frame[name].eq_missing(POOLED).to_numpy()
