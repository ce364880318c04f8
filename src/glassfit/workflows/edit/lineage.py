"""What a refit takes over from an earlier model: its options, its edits and its terms."""

import shlex
from collections import defaultdict
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, get_args

from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.remedies import option
from glassfit.model.edits import Constraint, Revision
from glassfit.model.links import Threshold
from glassfit.model.table_model import TableModel
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.families.additive.given import GivenTerms
from glassfit.selection.families.additive.model import Shape
from glassfit.selection.families.translated.family import Translated
from glassfit.selection.pipeline import ModelSpec, Preparation
from glassfit.selection.search import SearchPlan
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Table
from glassfit.workflows.edit.serving import TranslatedTerms, with_given
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.planning import plan_for
from glassfit.workflows.fit.scan import TableScan

# These name files or limit a search, and so belong to one run.
NOT_INHERITED = ("test", "out_of_fold", "like", "budget", "scheduler", "yardstick")
SWITCHES = {f.name for kind in (FitOptions, ReadOptions) for f in fields(kind) if f.type is bool}


def flags_of(fitted: TableModel) -> dict[str, list[str]]:
    """Return the values that its `fit` gave for each flag, by the name of its argument."""
    command = (fitted.revision or fitted.report).command
    if not fitted.has_scores:  # an estimator's call, and a comment with the like `fit`
        command = command.split("\n# ", 2)[-1]
    words, found = iter(shlex.split(command)[3:]), defaultdict(list)
    for flag in words:
        name = flag.removeprefix("--").replace("-", "_")
        found[name].append("" if name in SWITCHES else next(words, ""))
    return dict(found)


@dataclass(frozen=True)
class Lineage:
    earlier: TableModel

    def __post_init__(self) -> None:
        model, report = self.earlier.model, self.earlier.report
        if report.specification:
            raise GlassfitError(
                "This model is from `regress`, whose formula sets its terms. Change the formula or "
                "the table, and run that again."
            )
        lack = None
        if not model.readable:
            lack = "has no terms that can be read"
        elif not model.terms or report.chosen.name in ("recent", "seasonal"):
            lack = "has no term for a column"
        elif isinstance(model.link, Threshold):
            lack = "gives no probabilities, by which its terms could be refitted"
        if lack:
            raise GlassfitError(
                f"This model is {report.title}, which {lack}. Fit one with "
                f"{option.models('additive')}."
            )

    @property
    def revision(self) -> Revision:
        report = self.earlier.report
        return self.earlier.revision or Revision(report.command, report.chosen, borrowed=False)

    @cached_property
    def _flags(self) -> dict[str, list[str]]:
        return flags_of(self.earlier)

    @property
    def options(self) -> dict[str, Any]:
        """Those of its fit."""
        own = (
            f for f in fields(FitOptions) if f.name in self._flags and f.name not in NOT_INHERITED
        )
        typed = {field.name: _typed(self._flags[field.name][0], field.type) for field in own}
        return typed | {"target": self.earlier.task.target}

    def reading(self, given: ReadOptions, same_file: bool) -> ReadOptions:
        """Read cells as its fit did. How the file is laid out holds only for that same file."""
        flags = self._flags
        layout = ("sheet", "separator", "decimal", "encoding", "date_format", "header_row", "query")
        taken: dict[str, Any] = {
            name: _typed(flags[name][0], int if name == "header_row" else str)
            for name in layout
            if same_file and name in flags and getattr(given, name) is None
        }
        if taken.get("query") == "QUERY":  # as a command shows one that it withholds
            del taken["query"]
        taken["no_header"] = given.no_header or (same_file and "no_header" in flags)
        kinds = dict(text.rsplit("=", 1) for text in flags.get("kind", ()) if same_file)
        read = self.earlier.model.columns
        kinds |= {
            c.name: c.kind for c in self.earlier.schema.features if c.name in read and not same_file
        }
        missing = dict.fromkeys([*flags.get("missing", ()), *given.missing])
        return replace(given, **taken, kinds=kinds | dict(given.kinds), missing=tuple(missing))

    def check_columns(self, rows: Dataset) -> None:
        if lacking := [name for name in self.earlier.model.columns if name not in rows.frame]:
            raise GlassfitError(
                f"The model reads {quoted(lacking)}, which this table lacks, or has only one value "
                "of. Give rows in which it varies, or first drop it with `edit`."
            )

    def plan(
        self,
        constraints: tuple[Constraint, ...],
        seen: bool,
        options: FitOptions,
        table: Table,
        scan: TableScan,
        dataset: Dataset,
    ) -> SearchPlan:
        """Plan a search of one family. `seen` is whether the terms were chosen on these rows."""
        self.check_columns(dataset)
        source, switches = self.revision.source, vars(Preparation())
        plan = plan_for(replace(options, models=[source.name]), table, scan, dataset)
        (family,) = plan.families
        params = {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in source.params.items()
        }
        preparation = Preparation(**{name: True for name in switches if params.pop(name, False)})
        if preparation.log_target and scan.least <= 0:
            raise GlassfitError(
                f'The model is of the log of "{dataset.task.target}", which here has the value '
                f"{scan.least:g}."
            )
        inner = family.inner if isinstance(family, Translated) else family
        shape = inner.shape if isinstance(inner, Additive) else Shape()
        if inner is not family:  # a translation shares the chosen size among its own fits
            shape = replace(shape, max_terms=params.get("max_terms"))
        given = GivenTerms(
            shape,
            model=self.earlier.model,
            sign=-1 if dataset.task.positive == 0 else 1,
            preparation=preparation,
            chooser=ModelSpec(inner, preparation, params) if seen and inner else None,
            rows=len(dataset),
        )
        family = TranslatedTerms(family, params) if isinstance(family, Translated) else family
        families = [with_given(family, given.obeying(constraints))]
        return replace(plan, families=families, named=True, incumbent=None, prefer="simple")


def _typed(text: str, kind: Any) -> Any:
    """Return a flag's value as its argument takes it."""
    kinds = [kind, *get_args(kind)]
    if int in kinds and text.isdigit():
        return int(text)
    return float(text) if float in kinds and str not in kinds else text
