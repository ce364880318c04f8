"""Which outcome counts against a row.

A model is usually of a risk, so that is the positive class or a higher amount. Only names that
plainly say otherwise turn it round: the classes "good" and "bad", or a target called "approved".
"""

import re
from typing import NamedTuple

from glassfit.core.diagnostics import GlassfitError, quoted, shortened, suggestion
from glassfit.core.remedies import option
from glassfit.model.tasks.task import Task
from glassfit.tables.table import match

USUAL_REASONS = 4  # as many as a notice of a declined loan usually gives

_GOOD = re.compile(
    r"\b(good|approved?|approval|accept(ed)?|admit(ted)?|granted|eligible|hired|qualified|"
    r"creditworthy|(re)?paid|pass(ed)?|success(ful)?|survived|alive|healthy|benign|cured|"
    r"recovered|legit(imate)?|solvent|performing|graduated?|retained|stayed|renewed)\b"
)
_BAD = re.compile(
    r"\b(bad|default(ed|er|s)?|declined?|reject(ed)?|den(y|ied)|refused|charged? ?off|delinquent|"
    r"late|fraud(ulent)?|fail(ed|ure)?|died|dead|malignant|dropout|churn(ed)?|unpaid)\b"
)
_DENIAL = re.compile(r"\b(not?|non|never)\b")
_YES = ("1", "yes", "y", "true", "t")
_NO = ("0", "no", "n", "false", "f")
# An amount that its owner wants more of, unless it is of something bad, as a "risk score" is.
_WANTED = re.compile(r"\b(credit score|credit limit|fico|creditworthiness|salary|wage|income)\b")


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).casefold()


def _merit(name: str) -> int:
    """Return 1 for a name of something good, -1 for something bad, and 0 if it doesn't say."""
    words = _words(name)
    merit = -1 if _BAD.search(words) else int(bool(_GOOD.search(words)))
    return -merit if _DENIAL.search(words) else merit


def worse_class(task: Task) -> int:
    """Return the one of two classes that a row would rather not be given."""
    first, second = map(_merit, task.classes)
    if first != second:
        return int(second < first)
    answers = [name.casefold() for name in task.classes]
    for yes in (0, 1):
        if answers[yes] in _YES and answers[1 - yes] in _NO and _merit(task.target):
            return yes if _merit(task.target) < 0 else 1 - yes
    return 1 if task.positive is None else task.positive


def _higher_is_worse(target: str) -> bool:
    """Say whether a higher amount counts against a row, as a claim, a cost or a premium does."""
    return not _WANTED.search(_words(target)) or _merit(target) < 0


class Adverse(NamedTuple):
    """What counts against a row: what moves one column of its prediction in one direction."""

    column: int  # a class, or else the one that reasons always tell of
    sign: int
    move: str  # such as "raises the predicted cost"

    @property
    def told(self) -> str:
        return f"The reasons are only what {self.move}. If that is wrong, give {option.worse}."


def adverse_for(task: Task, worse: object = None) -> Adverse:
    """`worse` is the user's word: a class, or for an amount "higher" or "lower"."""
    if not task.classes:
        if worse not in (None, "higher", "lower"):
            raise GlassfitError(
                f'"{task.target}" has no classes, so {option.worse} takes "higher" or "lower", '
                f'not "{shortened(worse)}".'
            )
        usual = task.has_times or _higher_is_worse(task.target)
        rises, shown = usual if worse is None else worse == "higher", task.shown or 0
        verb = "raises" if rises else "lowers"
        return Adverse(shown, 1 if rises else -1, f"{verb} {task.subject(shown)}")
    k = _named_class(task, worse) if worse is not None else _presumed_class(task)
    return Adverse(k, 1, f"raises {task.subject(k)}")


def _named_class(task: Task, worse: object) -> int:
    label = str(worse).removesuffix(".0") if isinstance(worse, float) else str(worse)
    if (found := match(label, task.classes)) is None:
        hint = suggestion(label, task.classes)
        raise GlassfitError(f'"{task.target}" has no class "{label}". {hint}')
    return task.classes.index(found)


def _presumed_class(task: Task) -> int:
    if task.width == 2:
        return worse_class(task)
    bad = [k for k, name in enumerate(task.classes) if _merit(name) < 0]
    if task.positive is not None and _merit(task.classes[task.positive]) <= 0:
        return task.positive
    if len(bad) != 1:
        raise GlassfitError(
            f"Nothing says which of the classes {quoted(task.classes)} counts against a row. "
            f"Name it with {option.worse}."
        )
    return bad[0]
