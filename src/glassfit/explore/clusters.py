"""From a table to its clusters."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from glassfit.diagnostics import Certificate, Finding, GlassfitError, collect_warnings
from glassfit.explore.grouping import SMALLEST, Grouping, groupings
from glassfit.explore.profiles import Profile, profile
from glassfit.explore.space import Space, sample_of
from glassfit.numerics.arrays import Ints
from glassfit.unsupervised.kmeans import KMeans

MOST_CLUSTERS = 100
# The search sees a sample of at most so many rows and cells, but of no fewer than the last.
SEARCH_ROWS, SEARCH_CELLS, FEWEST_SEARCHED = 10_000, 400_000, 1_000


@dataclass(frozen=True, eq=False)
class Clusters:
    space: Space
    labels: Ints  # from 1, the largest cluster first
    profiles: list[Profile]
    clear: bool  # whether a gap parts every cluster from the others
    pieces: int  # of the k-means fit that the clusters are made of
    search: dict[int, int]  # for each number of pieces, the groups that they came to
    certificate: Certificate
    findings: tuple[Finding, ...]

    def added(self) -> pl.DataFrame:
        return pl.DataFrame({"cluster": self.labels})


def find_clusters(space: Space, count: int | None = None, seed: int = 0) -> Clusters:
    """As many clusters as gaps keep apart, which may be one, or else `count` of them."""
    if count is not None:
        _check_count(count, space)
    most = min(SEARCH_ROWS, max(SEARCH_CELLS // space.width, FEWEST_SEARCHED))
    rows = sample_of(len(space), most, seed)
    tried = groupings(space, rows, seed)
    found = max(grouping.count for grouping in tried)
    matching = [grouping for grouping in tried if grouping.count == (count or found)]
    with collect_warnings():  # the certificate says the same
        chosen = matching[0] if matching else _plain_kmeans(space, rows, count or found, seed)
        model = KMeans(len(chosen.centres), init=chosen.centres).fit(space.points())
    labels = _by_size(chosen.group[model.labels_])
    clear = bool(matching) and chosen.count > 1
    findings = [*space.findings, *_sampled(len(rows), len(space))]
    if not clear and count != 1:
        findings.append(_unclear(count, found, len(space)))
    return Clusters(
        space,
        labels,
        [profile(space.frame, labels == label) for label in range(1, labels.max() + 1)],
        clear,
        len(chosen.centres),
        {len(grouping.centres): grouping.count for grouping in tried},
        model.certificate_,
        tuple(findings),
    )


def _check_count(count: int, space: Space) -> None:
    if not 1 <= count <= MOST_CLUSTERS:
        raise GlassfitError(f"--clusters takes a number from 1 to {MOST_CLUSTERS}, not {count}.")
    if count > (distinct := space.distinct_rows()):
        raise GlassfitError(
            f"--clusters is {count}, but {space.table.name} has only {distinct} distinct rows "
            "in the columns used. Ask for fewer."
        )


def _plain_kmeans(space: Space, rows: Ints, count: int, seed: int) -> Grouping:
    """The best of several starts on the sample, unless that has too few distinct rows."""
    points = space.points(rows if space.distinct_rows(rows) >= count else slice(None))
    return Grouping(KMeans(count, random_state=seed).fit(points).cluster_centers_, np.arange(count))


def _by_size(groups: Ints) -> Ints:
    _, first, which, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    return np.asarray(np.argsort(np.lexsort((first, -sizes)))[which] + 1)


def _sampled(searched: int, rows: int) -> list[Finding]:
    message = (
        f"The clusters were sought in a random {searched:,} of the {rows:,} rows, then fitted to "
        "them all. A very small cluster can be missed."
    )
    return [Finding("sampled", (), message)] if searched < rows else []


def _unclear(asked: int | None, found: int, rows: int) -> Finding:
    if found > 1:
        message = (
            f"There is no clear structure of {asked} clusters: gaps keep {found} groups apart. "
            "Leave out --clusters to get those."
        )
    else:
        why = (
            "the rows are too few to show a gap" if rows < 2 * SMALLEST else "no gap parts the rows"
        )
        then = (
            "These clusters are slices, not natural groups."
            if asked
            else "All are in cluster 1. To cut them up anyway, give --clusters N."
        )
        message = f"There is no clear structure: {why}. {then}"
    return Finding("no_clear_structure", (), message)
