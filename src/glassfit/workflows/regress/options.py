"""What `regress` is asked for, checked before any table is read."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from glassfit.core.diagnostics import GlassfitError, suggestion
from glassfit.core.files import bare_name
from glassfit.core.remedies import flags, option
from glassfit.stats.likelihoods import LIKELIHOODS
from glassfit.tables.options import ReadOptions

ERRORS = ("classic", "hc1", "hc3")
JOBS = ("cluster", "weight", "count", "exposure")


@dataclass(frozen=True)
class RegressOptions:
    formula: str
    family: str = "gaussian"
    reference: Mapping[str, object] = field(default_factory=dict)
    se: str | None = None
    cluster: str | None = None
    weight: str | None = None
    count: str | None = None
    exposure: str | None = None
    keep_codes: bool = False

    def __post_init__(self) -> None:
        _check_choice("family", self.family, list(LIKELIHOODS))
        if self.se is not None:
            _check_choice("kind of standard error", self.se, list(ERRORS))
        if self.cluster is not None and self.se not in (None, "hc1"):
            raise GlassfitError(
                f"Clustered errors cannot also be {self.se}. Leave out {option.se}, or give "
                f"{option.se('hc1')}."
            )
        if self.exposure is not None and self.family in ("gaussian", "binomial"):
            raise GlassfitError(
                f"{option.exposure} turns an amount into a rate, which the {self.family} family "
                f"cannot fit. Set {option.family} to poisson, negative-binomial or gamma."
            )
        if not isinstance(self.reference, Mapping):
            raise GlassfitError('reference takes a level for each column, as in {"town": "Brig"}.')

    @property
    def errors(self) -> str:
        return "clustered" if self.cluster is not None else self.se or "classic"

    @property
    def jobs(self) -> dict[str, str]:
        """The columns that are named outside the formula."""
        return {job: name for job in JOBS if (name := getattr(self, job)) is not None}

    def command(self, source: object, reading: ReadOptions) -> str:
        """The command line that gives these options."""
        table = bare_name(source, "TABLE")
        family = None if self.family == "gaussian" else self.family
        words = flags(vars(self) | {"formula": None, "family": family})
        return shlex.join(["glassfit", "regress", table, self.formula, *words, *reading.flags()])


def _check_choice(what: str, given: str, choices: list[str]) -> None:
    if given not in choices:
        raise GlassfitError(f'There is no {what} "{given}". {suggestion(str(given), choices)}')
