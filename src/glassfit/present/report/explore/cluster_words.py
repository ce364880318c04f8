"""What is said of a table's clusters: the verdict, the rules, and how they were found."""

from datetime import datetime, timedelta

from glassfit.core.diagnostics import counted
from glassfit.present.report.explore.exploring import scope
from glassfit.present.report.page import Block, Callout, Folded, Prose, TableBlock
from glassfit.workflows.explore.clusters.cuts import Cut, MixtureCut
from glassfit.workflows.explore.clusters.rules import Condition, Rule
from glassfit.workflows.explore.clusters.stability import RESAMPLES
from glassfit.workflows.explore.clusters.workflow import Clusters
from glassfit.workflows.explore.layout import DAY, ColumnCoding

_SHAPES = {"tied": "one shape for all", "diag": "no correlations", "full": "a shape each"}
_UNITS = "Numbers are standardised, and two levels of a category are one standard deviation apart."
_GAPS = (
    "k-means cuts the rows into pieces, and pieces with no gap between them are joined again. "
    "A gap is a stretch at most half as dense as either side, by more than chance."
)
_DIPS = (
    "A mixture of Gaussians also cuts up the numbers, and its components are joined unless the "
    "density dips by a quarter between them."
)
_MIXTURE = (
    "Each cluster is a component of a mixture: a Gaussian over the numbers, and a probability for "
    "each level of a category. BIC, which charges for each parameter, chooses"
)


def verdict(clusters: Clusters) -> str:
    count, rows = len(clusters.profiles), f"{len(clusters.space):,} rows"
    if clusters.clear:
        between = "gaps" if clusters.model.by_distance else "gaps or dips in density"
        return f"There are {count} clusters in the {rows}, with {between} between them."
    if count > 1:
        asked = " as asked" if count == clusters.asked else ""
        return f"The {rows} are cut into {count} clusters{asked}, not all with gaps between them."
    if clusters.asked == 1:
        return f"The {rows} are in one cluster as asked."
    return f"There is no clear structure in the {rows}."


def rules(clusters: Clusters) -> list[Block]:
    layout = clusters.space.layout
    rows = [
        [
            str(i + 1),
            f"{clusters.profiles[i].rows:,}",
            f"{clusters.stability[i]:.2f}".replace("nan", "-"),
            *map(_share, (rule.precision, rule.recall)),
            rule_text(layout, rule),
        ]
        for i, rule in enumerate(clusters.rules)
    ]
    header = ["cluster", "rows", "stability", "precision", "recall", "rule"]
    note = (
        "Precision is the share of the rows meeting a rule that are in its cluster, and recall the "
        "share of the cluster that meets it. Stability is a cluster's overlap with its match in "
        f"{RESAMPLES} resamples, from 0 to 1."
    )
    return [TableBlock(header, rows, ">>>>><", wraps=True), Prose(note)] if rows else []


def rule_text(layout: ColumnCoding, rule: Rule) -> str:
    parts: list[str] = []
    for before, condition in zip([None, *rule.conditions], rule.conditions, strict=False):
        name, relation, value = condition.column, condition.relation, limit(layout, condition)
        if isinstance(value, list):
            said = "=" if relation == "in" else "≠" if len(value) == 1 else "is none of"
            parts.append(f"{name} {said} {(' or ' if relation == 'in' else ', ').join(value)}")
        elif before and (before.column, before.relation, relation) == (name, ">", "<="):
            parts[-1] = f"{_shown(limit(layout, before))} < {name} ≤ {_shown(value)}"
        else:
            parts.append(f"{name} {relation.replace('<=', '≤')} {_shown(value)}")
    if len(parts) > 1:
        parts = [f"({part})" if " or " in part else part for part in parts]
    return " and ".join(parts) or "any row"


def limit(layout: ColumnCoding, condition: Condition) -> float | str | list[str]:
    if isinstance(condition.value, tuple):
        return list(condition.value)
    if layout.is_date(condition.column):
        moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(condition.value * DAY))
        return str(moment).removesuffix(" 00:00:00")
    return condition.value


def _shown(value: object) -> str:
    """Write it in full, so that the rule as printed has the precision that is stated."""
    return str(value).removesuffix(".0")


def _share(value: float) -> str:
    return f"{min(value, 0.99) if value < 1 else 1:.0%}"


def method(clusters: Clusters) -> list[Block]:
    cut, joined = clusters.cut, any(isinstance(c, MixtureCut) for c in clusters.tried)
    if clusters.method == "mixture":
        how = f"{_MIXTURE} their shapes{'' if clusters.asked else ' and their number'}."
    else:
        kept = "Unless a number is asked for, the cut that leaves the most groups decides it."
        whole = "" if cut.joins else "Here each piece is a cluster, and none are joined."
        model = clusters.model
        unused = model.layout.categories and not (model.by_distance or model.components.levels)
        idle = "The categories cut across these clusters, and play no part." if unused else ""
        how = " ".join(filter(None, [_UNITS, _GAPS, _DIPS if joined else "", kept, whole, idle]))
    rows = [_tried(other) for other in clusters.tried]
    marked = next((i for i, other in enumerate(clusters.tried) if other is cut), None)
    table = TableBlock(["cut by", "pieces", "BIC", "groups"], rows, "<>>>", marked=marked)
    by, size, *_ = _tried(cut)
    return [
        Prose(scope(clusters.space)),
        Prose(how),
        Callout(f"{counted(int(size), 'piece')}, by {by}", clusters.certificate.claim),
        *([Folded("The cuts that were compared", [table])] if rows else []),
    ]


def _tried(cut: Cut) -> list[str]:
    if isinstance(cut, MixtureCut):
        by = f"a mixture with {_SHAPES[cut.fit.em.shape]}"
        return [by, str(cut.size), f"{cut.fit.bic:,.0f}", str(cut.count)]
    return ["k-means", str(cut.size), "", str(cut.count)]
