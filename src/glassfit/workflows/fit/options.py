"""What a user may ask of `fit`: the one list behind its flags and its Python keywords."""

import shlex
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from glassfit.core.diagnostics import GlassfitError, suggestion
from glassfit.core.files import bare_name
from glassfit.core.parameters import SHARE, Allowed, Numbers, among, listed, listed_numbers, number
from glassfit.core.parameters import count as whole
from glassfit.core.remedies import Option, flags, option
from glassfit.selection.families import FAMILIES
from glassfit.tables.options import ReadOptions

T = TypeVar("T")

_EXCLUSIVE = [
    ("features", "drop"),
    ("test", "test_size"),
    ("folds", "validation_size"),
    ("group", "time"),
    ("event", "task"),
    *(("quantiles", other) for other in ("event", "task", "positive")),
]


def _option(metavar: str, text: str, allowed: Allowed | None = None, default: Any = None) -> Any:
    """A `metavar` such as "a|b" lists the choices."""
    allowed = among(metavar.split("|")) if "|" in metavar else allowed
    return field(default=default, metadata={"metavar": metavar, "help": text, "allowed": allowed})


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """Each is checked before the table is read."""

    target: str = _option("COL", "The column to predict.", default=MISSING)
    event: str | None = _option("COL", "Whether the target, a time, ended in an event.")
    quantiles: Numbers | None = _option("0.1,0.9", "Predict these quantiles, and not the mean.")
    features: Sequence[str] | None = _option("A,B,...", "Use only these columns.")
    drop: Sequence[str] | None = _option("A,B,...", "Use all columns but these.")
    task: str | None = _option("regression|classification", "Overrides the guess.")
    models: Sequence[str] | None = _option("A,B,...", f"Try only these of {', '.join(FAMILIES)}.")
    metric: str | None = _option(
        "rmse|mse|mae|r2|deviance|log_loss|accuracy|auc|survival_loss|concordance|brier|pinball",
        "What to choose by.",
    )
    prefer: str = _option(
        "simple|best", "The simplest model near the best, or the best.", default="simple"
    )
    transform: str = _option(
        "auto|log|none", "Try logs where they help, log the target, or do neither.", default="auto"
    )
    wild: str = _option(
        "drop|keep", "What to do with a row that has a far outlying cell.", default="drop"
    )
    test: Any = _option("TABLE", "Assess on this table, not on a share.")
    test_size: float | None = _option("F", "The share set aside; by default 0.2.", SHARE)
    folds: int | None = _option("N", "Folds to compare on; by default 5.", whole(2, 1000))
    validation_size: float | None = _option("F", "Compare on one share instead.", SHARE)
    group: str | None = _option("COL", "Never split rows that share this value.")
    time: str | None = _option("COL", "Learn from earlier rows, and test on later.")
    weight: str | None = _option("COL", "How much each row counts.")
    count: str | None = _option("COL", "How many cases each row stands for.")
    family: str = _option(
        "auto|gaussian|poisson|gamma|tweedie",
        "How an additive model takes amounts.",
        default="auto",
    )
    exposure: str | None = _option("COL", "The target is in proportion to this.")
    max_terms: int | None = _option("N", "The most terms that the model may have.", whole(1, 1000))
    pairs: Any = _option("N or A:B,C:D", "The most pairs of columns, by default 30; or which ones.")
    indexes: int | None = _option("N", "The most weighted sums; by default 4.", whole(0, 12))
    increasing: Sequence[str] | None = _option("A,B,...", "These may only raise the prediction.")
    decreasing: Sequence[str] | None = _option("A,B,...", "These may only lower it.")
    bins: int | None = _option("N", "Make each curve at most N steps.", whole(2, 100))
    like: Any = _option("MODEL", "Refit this model's terms, knots and edits.")
    positive: str | float | None = _option(
        "CLASS", "The class, or the event, that you are looking for."
    )
    out_of_fold: Path | str | None = _option("FILE", "Write each row's held-out prediction.")
    budget: float | None = _option(
        "SECONDS",
        "End the search after this long.",
        number(lambda x: 0 < x < float("inf"), "a positive number of seconds"),
    )
    yardstick: bool = _option("", "Score gradient boosting on the same folds too.", default=False)
    seed: int = _option("N", "Fixes all that is random.", whole(0, 2**32 - 1), default=0)
    scheduler: str | None = _option("ADDRESS", "Run on this Dask cluster.")

    def __post_init__(self) -> None:
        from glassfit.tables.write.writer import check_suffix  # which `--help` can do without

        for name in ("features", "drop", "models", "increasing", "decreasing"):
            object.__setattr__(self, name, listed(getattr(self, name)))
        if self.quantiles is not None:
            object.__setattr__(self, "quantiles", _levels(self.quantiles))
        for one in fields(self):
            _check(one.name, getattr(self, one.name), one.metadata["allowed"])
        for model in self.models or ():
            _check("models", model, among(FAMILIES))
        if self.models == ():
            raise GlassfitError(f"{option.models} names no family. {suggestion('', FAMILIES)}")
        for first, second in _EXCLUSIVE:
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise GlassfitError(f"Give {Option(first)} or {Option(second)}, not both.")
        object.__setattr__(self, "pairs", _pairs(self.pairs))
        check_suffix(self.out_of_fold)

    def as_(self, part: type[T]) -> T:
        """The few that one step uses."""
        return part(**{one.name: getattr(self, one.name) for one in fields(part)})  # type: ignore[arg-type]

    def command(self, source: object, reading: ReadOptions) -> str:
        """The command line that gives this model, without the folders or a cluster's address."""
        given = vars(self) | {"scheduler": None}
        for name in ("test", "out_of_fold"):
            given[name] = None if given[name] is None else bare_name(given[name], "TEST")
        given["like"] = None if self.like is None else bare_name(self.like, "MODEL")
        given = {
            one.name: given[one.name] for one in fields(self) if given[one.name] != one.default
        }
        table = bare_name(source, "TABLE")
        return shlex.join(["glassfit", "fit", table, *flags(given), *reading.flags()])


def _pairs(given: Any) -> int | tuple[str, ...] | None:
    """Return a count, or each pair as "A:B"."""
    if isinstance(given, str) and given.strip().lstrip("-").isdecimal():
        given = int(given)
    if isinstance(given, str | list | tuple) and given:
        own = listed(given) or () if isinstance(given, str) else given
        return tuple(one if isinstance(one, str) else ":".join(map(str, one)) for one in own)
    _check("pairs", given, whole(0, 1000))
    return given  # type: ignore[no-any-return]


def _check(name: str, value: object, allowed: Allowed | None) -> None:
    if value is None or allowed is None or allowed.holds(value):
        return
    if allowed.words:
        hint = suggestion(str(value), allowed.words)
        raise GlassfitError(f'{Option(name)} knows no "{value}". {hint}')
    raise GlassfitError(f"{Option(name)} takes {allowed.wanted}, not {value}.")


def _levels(given: Numbers) -> tuple[float, ...]:
    levels = tuple(sorted(set(listed_numbers(option.quantiles, given))))
    if wrong := [level for level in levels if not 0 < level < 1]:
        raise GlassfitError(
            f"{option.quantiles} takes shares between 0 and 1, such as 0.9, not {wrong[0]:g}."
        )
    return levels
