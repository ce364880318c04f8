"""The chart of what each size of the additive model scores."""

from glassfit.model.report import FitReport
from glassfit.present.report.charts import BLUE, ORANGE, Chart, ChartAxis, Dots, Mark, Polyline
from glassfit.present.report.fit.figures import score_axis
from glassfit.present.report.words import figure

WIDE = 6  # the ratio of sizes from which they are drawn on a log scale


def charts(report: FitReport) -> list[Chart]:
    if len(report.frontier) < 2:
        return []
    sizes, scores = [p.terms for p in report.frontier], [p.value for p in report.frontier]
    listed = next((one for one in report.leaderboard if one.name == "additive"), report.chosen)
    marks: list[Mark] = [Polyline(sizes, scores, colour=BLUE, dots=True)]
    note = "Each size is reduced inside the folds, and scored on rows that it had not seen."
    if ringed := [point.terms for point in report.frontier if point.value == listed.value]:
        size = min(listed.params.get("max_terms", sizes[-1]), sizes[-1])
        if size in ringed:
            ring = Dots(
                [size], [listed.value], "", ORANGE, symbol="circle-open", size=16, edge_width=3
            )
            marks.append(ring)
            note += f" The leaderboard's {figure(report.metric, listed.value)} is ringed."
    logged = sizes[-1] > WIDE * sizes[0]
    along = ChartAxis(
        "terms, log scale" if logged else "terms", kind="log" if logged else "linear", least_step=1
    )
    title = "What fewer terms cost the additive model"
    return [Chart(title, marks, along, score_axis(report.metric), note, height=260)]
