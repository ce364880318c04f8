"""The lessons, in teaching order. Listing them imports none."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING

from glassfit.core.diagnostics import GlassfitError, collect_warnings, suggestion

if TYPE_CHECKING:
    from glassfit.lessons.frame import Lesson
    from glassfit.lessons.own_table import OwnTable
    from glassfit.present.report.page import Page

INDEX = "index.html"


@dataclass(frozen=True)
class Topic:
    """The module of this name has a `build()`, or if it takes a table a `build(table)`."""

    name: str
    title: str
    summary: str
    takes_table: bool = True

    @property
    def file(self) -> str:
        return f"{self.name}.html"

    def page(self, table: "OwnTable | None") -> "Page":
        if table and not self.takes_table:
            raise GlassfitError(f"The {self.name} lesson brings its own data. Leave the table out.")
        build = import_module(f"glassfit.lessons.topics.{self.name.replace('-', '_')}").build
        with collect_warnings():  # lessons make learners fail on purpose, and say so on the page
            lesson: Lesson = build(table) if self.takes_table else build()
        return lesson.page(self.title, self.summary)

    def leading_on(self, page: "Page", beside: Collection[str]) -> "Page":
        """The page with a way to the next lesson: a link, if its file is `beside` this one."""
        from glassfit.present.report.page import Block, CodeBlock, Heading, LinkCard, Prose, Row

        later = TOPICS[TOPICS.index(self) + 1 :][:1]
        links = [LinkCard(t.file, f"Next: {t.title}", t.summary) for t in later if t.file in beside]
        unwritten: list[Block] = []
        for topic in later[len(links) :]:
            unwritten = [
                Prose(f"Next: {topic.title}. {topic.summary}"),
                CodeBlock(f"glassfit lesson {topic.name}"),
            ]
        if INDEX in beside:
            links.append(LinkCard(INDEX, "All lessons", "Back to the list."))
        onward = [*unwritten, *([Row(links)] if links else [])]
        return replace(page, blocks=[*page.blocks, Heading("Go on"), *onward]) if onward else page


TOPICS = (
    Topic("least-squares", "Least squares", "The line that makes the squared errors smallest."),
    Topic("neighbors", "Nearest neighbours", "Predict from the k rows most like the new one."),
    Topic("overfitting", "Overfitting", "Why the closest fit is not the best, and how to tell."),
    Topic("forecasting", "Testing on the future", "Why shuffled folds lie about time.", False),
    Topic("additive", "From a line to an additive model", "A curve for each column, added up."),
    Topic("lasso", "The lasso's path", "A penalty that chooses the columns, one at a time."),
    Topic("perceptron", "The perceptron", "A line that moves whenever it makes a mistake."),
    Topic(
        "gradient-descent", "Gradient descent", "Logistic regression, learned by going downhill."
    ),
    Topic("circuits", "Units and circuits", "Logic from weighted sums and thresholds.", False),
    Topic("networks", "Neural networks", "How layers of simple units build any shape."),
    Topic("hopfield", "Hopfield networks", "A memory that repairs a damaged pattern.", False),
    Topic("clustering", "Clusters and density", "Finding structure in rows that have no labels."),
    Topic("em", "Mixtures and EM", "Groups that overlap, found by guessing and refitting in turn."),
    Topic("rewards", "Learning from rewards", "Finding a way through a maze by trying.", False),
)


def topic_named(name: str) -> Topic:
    topics = {topic.name: topic for topic in TOPICS}
    if name not in topics:
        raise GlassfitError(f'There is no lesson "{name}". {suggestion(name, [*topics, "all"])}')
    return topics[name]


def index_page() -> "Page":
    from glassfit.present.report.page import LinkCard, Page, Row

    links = [LinkCard(t.file, f"{n}. {t.title}", t.summary) for n, t in enumerate(TOPICS, 1)]
    lead = "Watch each algorithm work. Press Play, or move a slider with the arrow keys."
    return Page("Machine learning, step by step", [Row(links)], lead, kind="lessons")
