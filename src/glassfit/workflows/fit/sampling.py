"""The rows and columns that a search is given: usable, free of wild cells, and not too many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glassfit.core.arrays import Ints
from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.core.remedies import option
from glassfit.model.features.encoder import columns
from glassfit.model.features.outliers import Fence
from glassfit.model.schema import Schema
from glassfit.numerics.parts import ShardedParts
from glassfit.selection.dataset import Dataset, Screen
from glassfit.selection.rare_levels import with_levels_counted
from glassfit.selection.screening import ever_kept
from glassfit.tables.table import Table
from glassfit.workflows.checks.wild import wild_cells
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.scan import TableScan
from glassfit.workflows.fit.target import bounds_of, limits_of

FEWEST_ROWS = 4
WIDE, WIDE_ON_A_BUDGET = 10_000, 2000  # number columns, past which each fit takes only some
KEPT_COLUMNS = 200, 1000  # one for each row, within these


@dataclass(frozen=True)
class Sample:
    scan: TableScan
    dataset: Dataset
    positions: Ints  # of its rows in the table
    findings: Sequence[Finding] = ()

    @classmethod
    def of(
        cls, schema: Schema, parts: ShardedParts[Table], seed: int, fences: Sequence[Fence] = ()
    ) -> Self:
        scan = TableScan.of(schema, parts, fences)
        dataset, positions, _ = scan.take(scan.drawn(seed), seed)
        return cls(scan, dataset, positions)

    @property
    def partial(self) -> bool:
        return len(self.dataset) < self.scan.rows

    def with_extremes(self) -> Dataset:
        """Each of its rows once, however many cases it stands for, and the table's extremes."""
        rows = self.dataset
        if self.scan.schema.count:
            rows = rows.take(np.unique(self.positions, return_index=True)[1])
        return Dataset.joined([rows, self.scan.telling]) if self.partial else rows

    def fenced(self, fences: Sequence[Fence]) -> Self:
        scan = self.scan
        return self.of(scan.schema, scan.parts, self.dataset.seed, [*scan.fences, *fences])

    def without_wild_cells(self) -> Self:
        if len(self.dataset) < FEWEST_ROWS:
            return self
        fences = wild_cells(self.with_extremes(), self.scan.rows / len(self.dataset))
        fences = list(filter(self.confirms, fences))
        return self.fenced(fences) if fences else self

    def confirms(self, fence: Fence) -> bool:
        """Whether the whole table has few rows outside it: a sample may hold one of many."""
        if not self.partial or np.isinf(fence.most_rows):
            return True
        scan = self.scan
        rest = TableScan.of(scan.schema, scan.parts, [*scan.fences, fence])
        return scan.rows - rest.rows <= fence.most_rows

    def learnable(self, table: str, options: FitOptions) -> Self:
        dataset, scan, name = self.dataset, self.scan, self.dataset.task.target
        transform = options.transform
        if len(dataset) < FEWEST_ROWS:
            reasons = "".join(f" {f.marked}" for f in scan.findings if f.message.startswith("Left"))
            raise GlassfitError(
                f"{table} has {len(dataset)} usable rows.{reasons} It takes at least "
                f"{FEWEST_ROWS} to fit a model and check it."
            )
        if dataset.y.min() == dataset.y.max():
            where = "every usable row of a sample" if self.partial else "every usable row"
            raise GlassfitError(f'"{name}" is the same in {where}: there is nothing to learn.')
        if transform == "log":
            dataset.task.check_amounts(str(option.transform("log")))
            if scan.least <= 0:
                raise GlassfitError(
                    f'{option.transform("log")} needs a positive target, and "{name}" has the '
                    f"value {scan.least:g}."
                )
        if transform != "none" and dataset.amounts:
            ends = bounds_of if dataset.task.predicts_mean else limits_of
            low, high = ends(dataset.y, scan.least, scan.greatest)
            counts = dataset.exposure or options.family == "poisson"  # even if none is above 1
            dataset = replace(dataset, low=low, high=None if counts else high)
        # Only the weights' ratios count, so that their unit doesn't set the strength of a penalty.
        w = None if dataset.w is None else dataset.w / dataset.w.mean()
        return replace(self, dataset=with_levels_counted(replace(dataset, w=w)))

    def screen(self, spared: Sequence[str], hurried: bool) -> Screen | None:
        """For a table with more number columns than rows, and too many to fit in good time."""
        dataset, types = self.dataset, self.dataset.frame.schema
        spared = [*spared, str(dataset.time_column)]
        names = [name for name, kind in types.items() if kind.is_numeric() and name not in spared]
        if len(names) <= max(len(dataset), WIDE_ON_A_BUDGET if hurried else WIDE):
            return None
        return Screen(frozenset(names), int(np.clip(len(dataset), *KEPT_COLUMNS)))

    def narrowed(self, screen: Screen, trainings: Sequence[Ints]) -> Self:
        """Less the columns that the screen would keep for none of these sets of rows."""
        dataset, schema = replace(self.dataset, screen=screen), self.scan.schema
        names = ever_kept(dataset, trainings)
        kept = set(names)
        schema = replace(schema, features=tuple(c for c in schema.features if c.name in kept))
        message = (
            f"Of {len(screen.among):,} number columns, each fit took the {screen.kept:,} that go "
            f'best with "{dataset.task.target}" in its own rows. One that matters only together '
            f"with others may be missed; to try such columns, name fewer in {option.features}."
        )
        return replace(
            self,
            scan=replace(self.scan, schema=schema),
            dataset=replace(dataset, frame=columns(dataset.frame, names)),
            findings=[Finding("wide", (), message)],
        )
