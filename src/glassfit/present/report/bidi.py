"""Right-to-left names inside left-to-right text.

Left alone, such a name draws the numbers and signs beside it into its own direction, and an
equation reads wrongly. So each run of right-to-left words is set apart.
"""

import re

from markupsafe import Markup, escape

_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_WORD = rf"{_LETTER}(?:[\"'.\-/\u200c\u200d]?(?:{_LETTER}|[0-9_]))*+"
_WORDS = rf"{_WORD}(?: (?:[0-9]+ )?{_WORD})*+"
_RUN = re.compile(rf"({_WORDS}(?: ?\({_WORDS}\)| [0-9]+(?=[\"\]]|$))?)")
_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")


def isolated(text: str) -> str:
    """Wrap right-to-left runs in Unicode's isolates, for where there can be no markup."""
    return _RUN.sub("\u2067\\1\u2069", _OVERRIDES.sub("", text))


def anchored(text: str) -> str:
    """Put a left-to-right mark after each run, which is the most that a terminal heeds."""
    return _RUN.sub("\\1\u200e", text)


def marked_up(text: str) -> Markup:
    """Return it as HTML, whose text is unchanged when it is copied."""
    parts = map(escape, _RUN.split(_OVERRIDES.sub("", str(text))))
    return Markup("".join(f"<bdi>{p}</bdi>" if i % 2 else p for i, p in enumerate(parts)))
