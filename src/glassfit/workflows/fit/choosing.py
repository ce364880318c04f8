"""Choose a model for a sample, test it, refit it, and check that the refit is still that model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from glassfit.core.diagnostics import Finding
from glassfit.core.disclosure import Shareable
from glassfit.model.features.encoder import columns
from glassfit.model.fitted_model import FittedModel
from glassfit.numerics.executor import Executor
from glassfit.numerics.memory import release_memory
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Unsuited
from glassfit.selection.metrics import Metric
from glassfit.selection.search import SearchPlan
from glassfit.selection.validation import Mapper
from glassfit.tables.table import Table
from glassfit.workflows.checks.shipped import Tested, suspects
from glassfit.workflows.checks.table import with_copies_together
from glassfit.workflows.fit.judging import metric_for, with_deviance
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.planning import plan_for
from glassfit.workflows.fit.refitting import refit
from glassfit.workflows.fit.rescoring import (
    Restudy,
)
from glassfit.workflows.fit.sampling import Sample
from glassfit.workflows.fit.scan import TableScan
from glassfit.workflows.fit.study import Splitting, Study, study

Planner = Callable[[FitOptions, Table, TableScan, Dataset], SearchPlan]


class Posed(NamedTuple):
    """What a search is given."""

    dataset: Dataset
    test: Dataset | None
    metric: Metric
    plan: SearchPlan


class Choice(NamedTuple):
    sample: Sample
    study: Study
    final: FittedModel
    findings: list[Finding]
    restudy: Restudy  # the same study without some columns


@dataclass(frozen=True)
class Chooser:
    """What stays the same when a fit starts again without a few rows."""

    table: Table
    test: Dataset | None
    shareable: Shareable
    options: FitOptions
    executor: Executor
    planner: Planner = plan_for

    def posed(self, whole: Sample) -> Posed:
        sample, test, _ = self._prepared(whole)
        plan = self.planner(self.options, self.table, sample.scan, sample.dataset)
        return Posed(sample.dataset, test, metric_for(sample.dataset, self.options), plan)

    def choose(self, whole: Sample) -> Choice:
        """If the refit is worse than the model that was tested, and is mended by leaving out a few
        rows, then all is done again without them: they have spoiled the test score too.
        """
        first = self._once(whole)
        sample, search, model = first.sample, first.study.search, first.study.trials[0].model
        if len(search.validation.dataset) == sample.scan.rows:  # the refit saw nothing new
            return first
        if (tested := Tested.of(search, model)).agrees_with(first.final):
            return first
        tries = suspects(search.validation.dataset, sample.with_extremes(), model)
        tries = [fences for fences in tries if all(map(sample.confirms, fences))]
        for fences in tries if self.options.wild == "drop" else ():
            rest = sample.fenced(fences).learnable("The table", self.options)
            rows = replace(rest.dataset, screen=sample.dataset.screen, shareable=self.shareable)
            if tested.agrees_with(refit(search.chosen.spec, rows, rest.scan, self.executor)[0]):
                return self._once(whole.fenced(fences))
        if sample.dataset.times is not None and not tries:  # later rows may rightly change a model
            return first
        named = [fence.column for fences in tries for fence in fences]
        return first._replace(findings=[*first.findings, tested.finding(first.final, named)])

    def _once(self, whole: Sample) -> Choice:
        options = self.options
        sample, test, copies = self._prepared(whole)
        dataset, scan = sample.dataset, sample.scan
        metric, plan = (
            metric_for(dataset, options),
            self.planner(options, self.table, scan, dataset),
        )
        run = partial(
            study,
            splitting=options.as_(Splitting),
            metric=metric,
            mapper=self._mapper(scan),
            executor=self.executor,
        )
        on_all = partial(refit, sample=dataset, scan=scan, executor=self.executor)
        done, (final, remarks) = run(dataset, test, plan=plan, refit=on_all)

        def restudy(names: Sequence[str]) -> Study:
            if scan.schema.exposure and scan.schema.exposure.name in names:
                raise Unsuited("no model can do without the exposure")
            rows, tested = dataset.without(names), test and test.without(names)
            return run(rows, tested, plan=replace(plan, yardstick=None), refit=lambda _: None)[0]

        # The cases that a count stands for are copies by design, which is no news.
        findings = remarks if options.count else [*copies, *remarks]
        return Choice(sample, done, final, findings, restudy)

    def _prepared(self, whole: Sample) -> tuple[Sample, Dataset | None, list[Finding]]:
        """Return the sample and the test rows as the search takes them, and any word on copies."""
        options, test = self.options, self.test
        sample = whole.learnable(self.table.name, options)
        together, copies = with_copies_together(sample.dataset)
        sample = replace(sample, dataset=replace(together, shareable=self.shareable))
        shaped = [*(options.increasing or ()), *(options.decreasing or ()), options.exposure]
        spared = [self.table.resolve(name) for name in shaped if name]
        if screen := sample.screen(spared, bool(options.budget)):
            trainings = options.as_(Splitting).trainings(sample.dataset, test is not None)
            sample = sample.narrowed(screen, trainings)
            test = test and replace(test, frame=columns(test.frame, sample.dataset.frame.columns))
        sample = with_deviance(sample, test, options)
        return sample, test and replace(test, task=sample.dataset.task), copies

    def _mapper(self, scan: TableScan) -> Mapper:
        def frugal(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
            release_memory()
            results = self.executor.map(function, items)
            release_memory()
            return results

        return frugal if scan.rows > scan.most else self.executor.map
