"""Which outcome counts against a row.

A model is usually of a risk, so that is the positive class or a higher amount. Only names that
plainly say otherwise turn it round: the classes "good" and "bad", or a target called "approved".
"""

import re

from glassfit.model.tasks.task import Task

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


def higher_is_worse(target: str) -> bool:
    """Say whether a higher amount counts against a row, as a claim, a cost or a premium does."""
    return not _WANTED.search(_words(target)) or _merit(target) < 0
