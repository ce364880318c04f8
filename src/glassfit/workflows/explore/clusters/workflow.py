"""From a table to its clusters.

k-means finds groups of any shape that gaps keep apart. A mixture also finds groups that overlap,
if the density dips between them. By default both are tried, and the one that finds more is kept.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, Finding, GlassfitError, counted
from glassfit.core.parameters import among
from glassfit.core.remedies import option
from glassfit.workflows.explore.clusters.cuts import Cut, KMeansCut, MixtureCut, SearchRows
from glassfit.workflows.explore.clusters.grouping import SMALLEST
from glassfit.workflows.explore.clusters.model import ClusterModel
from glassfit.workflows.explore.clusters.profiles import ClusterProfile, profile
from glassfit.workflows.explore.clusters.rules import Rule, Rules
from glassfit.workflows.explore.clusters.stability import UNSTABLE, stability
from glassfit.workflows.explore.layout import fewest_shown
from glassfit.workflows.explore.space import FeatureSpace, sample_of

METHODS = ("auto", "gaps", "kmeans", "mixture")
MOST_CLUSTERS = 100
# The search sees a sample of at most so many rows and cells, but of no fewer than the last.
SEARCH_ROWS, SEARCH_CELLS, FEWEST_SEARCHED = 10_000, 400_000, 1_000
MIXTURE_SHARE = 0.3  # of those rows and cells, as a mixture takes longer
MOST_COMPONENTS = 30
PLAUSIBLE = 10  # a mixture whose BIC is higher than the best by more is decisively worse


@dataclass(frozen=True, eq=False)
class Clusters:
    space: FeatureSpace
    method: str  # as asked for
    cut: Cut  # that the clusters are made of
    tried: list[Cut]
    model: ClusterModel
    labels: Ints  # from 1, the largest cluster first
    probability: Floats
    profiles: list[ClusterProfile]
    rules: list[Rule]  # none for a single cluster
    stability: Floats
    clear: bool  # whether a gap or a dip parts every cluster from the others
    asked: int | None
    certificate: Certificate
    findings: tuple[Finding, ...]

    @property
    def found_by(self) -> str:
        return "mixture" if not self.model.by_distance else "gaps" if self.cut.joins else "kmeans"

    @property
    def tiny(self) -> list[int]:
        """The clusters that have so few rows that their means would give those rows away."""
        fewest = fewest_shown(len(self.space))
        return [label for label, one in enumerate(self.profiles, 1) if one.rows < fewest]

    def added(self) -> pl.DataFrame:
        added = pl.DataFrame({"cluster": self.labels, "probability": self.probability})
        return added if self.method == "mixture" else added.drop("probability")


def find_clusters(
    space: FeatureSpace, count: int | None = None, seed: int = 0, method: str = "auto"
) -> Clusters:
    """As many clusters as the method finds, which may be one, or else `count` of them."""
    among(METHODS).check(option.method, method)
    if count is not None:
        _check_count(count, space)
    fewer = _sample(space, MIXTURE_SHARE, count, seed)
    sample = replace(_sample(space, 1, count, seed), pilot=fewer)
    cut, tried = (
        _by_mixture(fewer, count) if method == "mixture" else _by_gaps(sample, fewer, count, method)
    )
    components, certificate = cut.finished()
    by_distance = isinstance(cut, KMeansCut)
    model = ClusterModel(space.layout, components, cut.group + 1, by_distance, skips_blanks=True)
    probabilities = model.probabilities(space.rows)
    ranks = _ranks_by_size(probabilities.argmax(axis=1), cut.count)
    labels = ranks[probabilities.argmax(axis=1)] + 1
    members = [labels == label for label in range(1, labels.max() + 1)]
    clear = len(members) > 1 and cut.parted.max() + 1 == len(members)
    rules, settled = Rules(space, _with_each(sample.rows, labels)), labels - 1
    if space.has_blanks:  # resamples place the complete rows, and are compared with the same
        settled = ranks[model.probabilities(sample.complete).argmax(axis=1)]
    scores = stability(cut, settled, len(members))
    findings = [
        *space.findings,
        *space.blanks("are not filled in: such a row is placed by its other cells", "blank_cells"),
        *_unstable(scores),
        *_sampled(len(cut.sample.rows), len(space)),
        *(
            []
            if clear or count == 1
            else [_unclear(method, count, len(members), tried, len(space))]
        ),
    ]
    return Clusters(
        space,
        method,
        cut,
        tried,
        replace(model, cluster=ranks[cut.group] + 1),
        labels,
        np.minimum(probabilities.max(axis=1), 1),
        [profile(space.frame, own) for own in members],
        [rules.of(own) for own in members] if len(members) > 1 else [],
        scores,
        bool(clear),
        count,
        certificate,
        tuple(findings),
    )


def _by_mixture(sample: SearchRows, count: int | None) -> tuple[Cut, list[Cut]]:
    if count:
        return MixtureCut.plain(sample, count), []
    tried = MixtureCut.tried(sample, MOST_COMPONENTS)
    return tried[0], [*tried]


def _by_gaps(
    sample: SearchRows, fewer: SearchRows, count: int | None, method: str
) -> tuple[Cut, list[Cut]]:
    layout, mixtures = sample.space.layout, []
    if method == "auto" and layout.number_names:
        mixtures = [MixtureCut(fewer, True, fit) for fit in fewer.plain_fits]
        mixtures = [cut for cut in mixtures if cut.fit.bic <= mixtures[0].fit.bic + PLAUSIBLE]
    cuts = KMeansCut.tried(sample)
    tried: list[Cut] = [
        cuts[0],
        *mixtures,
        *cuts[1:],
    ]  # of equals, a mixture has the better borders
    wanted = count or max(cut.count for cut in tried)
    matching = [cut for cut in tried if cut.count == wanted and method != "kmeans"]
    unjoined = [replace(cut, joins=False) for cut in mixtures if cut.size == wanted]
    return next(iter([*matching, *unjoined]), None) or KMeansCut.plain(sample, wanted), tried


def _sample(space: FeatureSpace, share: float, count: int | None, seed: int) -> SearchRows:
    """All rows, if a sample would have fewer distinct ones than there are to be clusters."""
    most = min(SEARCH_ROWS, max(SEARCH_CELLS // space.layout.width, FEWEST_SEARCHED))
    rows = sample_of(len(space), max(int(share * most), min(most, FEWEST_SEARCHED)), seed)
    enough = space.distinct_rows(rows) >= (count or 1)
    return SearchRows(space, rows if enough else np.arange(len(space)), seed)


def _check_count(count: int, space: FeatureSpace) -> None:
    if not 1 <= count <= MOST_CLUSTERS:
        raise GlassfitError(
            f"{option.clusters} takes a number from 1 to {MOST_CLUSTERS}, not {count}."
        )
    if count > (distinct := space.distinct_rows()):
        raise GlassfitError(
            f"{option.clusters} is {count}, but {space.table.name} has only {distinct} distinct "
            "rows in the columns used. Ask for fewer."
        )


def _ranks_by_size(groups: Ints, count: int) -> Ints:
    """Rank the groups by size. A tie goes to the one whose first row comes first."""
    first = np.full(count, len(groups))
    np.minimum.at(first, groups, np.arange(len(groups)))
    return np.argsort(np.lexsort((first, -np.bincount(groups, minlength=count))))


def _with_each(rows: Ints, labels: Ints) -> Ints:
    return np.union1d(rows, np.unique(labels, return_index=True)[1])


def _sampled(searched: int, rows: int) -> list[Finding]:
    message = (
        f"The clusters were sought in a random {searched:,} of the {rows:,} rows, then fitted to "
        "them all. A very small cluster can be missed."
    )
    return [Finding("sampled", (), message)] if searched < rows else []


def _unclear(method: str, asked: int | None, made: int, tried: list[Cut], rows: int) -> Finding:
    found = max((cut.count for cut in tried), default=1)
    if made < (asked or 1):
        message = (
            f"Only {made} of the {asked} clusters are the likeliest for any row. Ask for fewer."
        )
    elif method == "mixture" and made > 1:
        message = (
            f"Not all of the {made} components are kept apart from the others. Several may be "
            "parts of one cloud, such as a skewed one."
        )
    elif found > 1 and (found != made or method == "kmeans"):
        given = option.clusters if found != made else option.method
        message = (
            f"There is no clear structure of {made} {'round ' if found == made else ''}clusters: "
            f"gaps keep {found} groups apart. Leave out {given} to get those."
        )
    else:
        why = (
            "the rows are too few to show a gap" if rows < 2 * SMALLEST else "no gap parts the rows"
        )
        then = (
            "These clusters are slices, not natural groups."
            if asked
            else f"All are in cluster 1. To cut them up anyway, give {option.clusters}."
        )
        why = "one component describes the rows best" if method == "mixture" else why
        message = f"There is no clear structure: {why}. {then}"
    return Finding("no_clear_structure", (), message)


def _unstable(scores: Floats) -> list[Finding]:
    shaky = np.flatnonzero(scores < UNSTABLE) + 1
    message = (
        f"Stability is below {UNSTABLE} for {counted(len(shaky), 'cluster')} "
        f"({', '.join(map(str, shaky))}): another sample of such rows might be grouped otherwise."
    )
    return [Finding("unstable_cluster", (), message)] if len(shaky) else []
