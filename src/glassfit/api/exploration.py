"""`cluster` and `density`: what a table shows without a target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from glassfit.api.result import Reported, ReportView
from glassfit.core.diagnostics import warn
from glassfit.core.disclosure import FEWEST_ROWS, warn_of_rows
from glassfit.core.files import PathLike, refuse_overwrite
from glassfit.core.ownership import marks_of
from glassfit.core.parameters import count, listed
from glassfit.tables import reader
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import read_options
from glassfit.tables.write import writer

if TYPE_CHECKING:
    from glassfit.workflows.explore.clusters.workflow import Clusters
    from glassfit.workflows.explore.density.workflow import Density
    from glassfit.workflows.explore.space import FeatureSpace

Explored = TypeVar("Explored", bound="Clusters | Density")


class Exploration(Reported[Explored]):
    """What `cluster` and `density` return. `rows` is the table, followed by the added columns."""

    def __init__(self, found: Explored, table: Source, prefix: str) -> None:
        super().__init__(found, files_of(table))
        self._added = writer.with_prefix(found.space.table, found.added(), prefix)
        self.rows: pl.DataFrame = found.space.table.cells.hstack(self._added)

    def write(self, path: PathLike) -> None:
        """Write `rows` as .csv, .tsv, .parquet or .xlsx."""
        refuse_overwrite([path], self._inputs)
        writer.write([(self._found.space.table, self._added)], path)

    def predict(self, table: Source, *, prefix: str = "", **reading: Any) -> pl.DataFrame:
        """New rows, with their cluster and its probability, or how unusual they are and why."""
        return self._found.model.predict(table, prefix=prefix, **reading)

    def save(self, path: PathLike) -> None:
        """Write a model file. What `load` makes of it has the same `predict`."""
        refuse_overwrite([path], self._inputs)
        self._found.model.save(path)
        if self._found.model.holds_rows:
            warn_of_rows(path)


class Clustering(Exploration["Clusters"]):
    def _view(self) -> "ReportView[Clusters]":
        from glassfit.present.report.explore import clusters

        return clusters

    def save(self, path: PathLike) -> None:
        super().save(path)
        if self._found.tiny:
            warn(
                f"{path} holds the centre of a cluster of under {FEWEST_ROWS} rows, which is close "
                "to those rows themselves. Share it only as you would share them."
            )


class DensityEstimate(Exploration["Density"]):
    def _view(self) -> "ReportView[Density]":
        from glassfit.present.report.explore import density

        return density


def cluster(
    table: Source,
    *,
    clusters: int | None = None,
    method: str = "auto",
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    prefix: str = "",
    seed: int = 0,
    keep_codes: bool = False,
    **reading: Any,
) -> Clustering:
    """Find a table's clusters, and say what marks each.

    Parameters
    ----------
    table, **reading
        As for `read_table`.
    clusters : int, optional
        How many; by default as many as the method finds.
    method : "auto", "gaps", "kmeans" or "mixture"
        By default, the groups that gaps or dips in density keep apart.
    features, drop : list of str, optional
        The columns to use, or to leave out.
    prefix : str
        Put before each added column's name.
    seed : int
    keep_codes : bool
        As for `regress`.

    Returns
    -------
    Exploration
        With `result`, `findings`, `rows`, `write`, `report`, `predict` and `save`.

    Examples
    --------
    >>> import glassfit
    >>> glassfit.cluster({"x": [1, 2, 1.5, 9, 9.5]}, clusters=2).rows["cluster"].to_list()
    [1, 1, 1, 2, 2]
    """
    from glassfit.workflows.explore.clusters.workflow import find_clusters

    space = _space(table, features, drop, seed, keep_codes, reading, pooled=True)
    return Clustering(find_clusters(space, clusters, seed, method), table, prefix)


def density(
    table: Source,
    *,
    denoise: float | None = None,
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    prefix: str = "",
    seed: int = 0,
    keep_codes: bool = False,
    **reading: Any,
) -> DensityEstimate:
    """Give each row's log density, and list the most unusual rows.

    Parameters
    ----------
    table, features, drop, prefix, seed, keep_codes, **reading
        As for `cluster`.
    denoise : float, optional
        Restore the numbers from noise of this standard deviation.

    Returns
    -------
    Exploration

    Examples
    --------
    >>> import glassfit
    >>> glassfit.density({"x": [1, 2, 40, 1.5, 2.5]}).result["unusual"][0]["index"]
    2
    """
    from glassfit.workflows.explore.density.workflow import estimate_density

    space = _space(table, features, drop, seed, keep_codes, reading)
    return DensityEstimate(estimate_density(space, denoise, seed), table, prefix)


def _space(
    table: Source,
    features: Any,
    drop: Any,
    seed: int,
    keep_codes: bool,
    reading: dict[str, Any],
    pooled: bool = False,
) -> "FeatureSpace":
    from glassfit.workflows.explore.space import FeatureSpace

    count(0, 2**32 - 1).check("seed", seed)
    used = listed(features)
    read = reader.read(table, read_options(reading), keep=used or ())
    space = FeatureSpace.of(read, used, listed(drop), pooled, keep_codes)
    return replace(space, layout=replace(space.layout, origin=marks_of(files_of(table))))
