"""A formula's text as a tree, with R's precedence. One grammar serves terms and arithmetic."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option

DEEPEST = 40
EXAMPLE = "y ~ x + group"
_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))|(?P<name>{_NAME})"
    r"|`(?P<quoted>[^`]+)`|(?P<symbol>\*\*|[-+*/:^~(),]|=(?!=))|(?P<other>\w+|\S)",
)
_BINDING = {"=": 1, "+": 2, "-": 2, "*": 3, "/": 3, ":": 4, "^": 6}
_SIGN_BINDING = 5
_QUOTING = "Put a name that has spaces or signs between back-quotes, as in `body mass`."
_REMEDIES = {
    "`": "This back-quote is never closed.",
    "|": f"There are no random effects. For rows that come in groups, use {option.cluster}.",
}


@dataclass(frozen=True)
class Node:
    """`kind` is "name", "number", "call", "(", "." or an operator."""

    kind: str
    text: str
    args: tuple["Node", ...]
    start: int
    end: int
    source: str = field(repr=False)

    def mistake(self, message: str) -> GlassfitError:
        """The error, with this part of the formula underlined."""
        before, after = max(self.start - 50, 0), self.start + 50
        line = re.sub(r"\s", " ", self.source[before:after])
        marks = "^" * max(min(self.end, after) - self.start, 1)
        return GlassfitError(f"{message}\n  {line}\n  {' ' * (self.start - before)}{marks}")

    def names(self) -> Iterator["Node"]:
        """The columns that it mentions."""
        if self.kind == "name":
            yield self
        for arg in self.args[1:] if self.kind == "=" else self.args:
            if self.kind != "=" or arg.text not in LOGICAL:
                yield from arg.names()

    @property
    def depth(self) -> int:
        level, depth = [self], 0
        while level := [arg for node in level for arg in node.args]:
            depth += 1
        return depth

    @property
    def label(self) -> str:
        """Its text as R would print it, except that a lone name has no back-quotes."""
        return self.text if self.kind == "name" else self._written()

    def _written(self) -> str:
        parts = [arg._written() for arg in self.args]
        if self.kind == "name":
            return self.text if re.fullmatch(_NAME, self.text) else f"`{self.text}`"
        if self.kind in ("call", "("):
            return f"{self.text if self.kind == 'call' else ''}({', '.join(parts)})"
        if len(parts) < 2:
            return self.text + "".join(parts)
        return (self.kind if self.kind in "/:^" else f" {self.kind} ").join(parts)


LOGICAL = {"TRUE": True, "T": True, "True": True, "FALSE": False, "F": False, "False": False}


class Sides(NamedTuple):
    left: Node
    right: Node


def parse(formula: str) -> Sides:
    if not isinstance(formula, str) or "~" not in formula:
        raise GlassfitError(
            f'A formula is text such as "{EXAMPLE}", with the response before the ~, '
            f"not {formula!r}."
        )
    parser = _Parser(formula)
    if parser.next.kind == "~":
        raise parser.next.mistake(f'The formula needs a response before the ~, as in "{EXAMPLE}".')
    left = parser.expression()
    parser.expect("~")
    right = parser.expression()
    parser.expect("end")
    return Sides(left, right)


def _tokens(formula: str) -> Iterator[Node]:
    for found in _TOKEN.finditer(formula):
        group = str(found.lastgroup)
        text = "^" if found[0] == "**" else found[group]
        kind = text if group == "symbol" or found[0] == "." else group.replace("quoted", "name")
        token = Node(kind, text, (), *found.span(), formula)
        if kind == "other":
            what = _REMEDIES.get(text, _QUOTING)
            raise token.mistake(f'A formula cannot have "{text}" here. {what}')
        yield token
    yield Node("end", "", (), len(formula), len(formula), formula)


class _Parser:
    """Precedence climbing."""

    def __init__(self, formula: str) -> None:
        self._waiting = list(_tokens(formula))[::-1]

    @property
    def next(self) -> Node:
        return self._waiting[-1]

    def expect(self, kind: str) -> Node:
        token = self.next
        if token.kind == kind:
            return self._waiting.pop()
        if token.kind in ("name", "number"):
            raise token.mistake(f'A + or the like is missing before "{token.text}". {_QUOTING}')
        if token.kind == "end":
            raise token.mistake(f'The formula ends where "{kind}" was expected.')
        raise token.mistake(f'The formula has a stray "{token.text}".')

    def expression(self, least: int = 2, depth: int = 0) -> Node:
        if depth > DEEPEST:
            raise self.next.mistake("The formula is nested too deeply.")
        left = self._operand(depth + 1)
        while (binding := _BINDING.get(self.next.kind, 0)) >= least:
            kind = self._waiting.pop().kind
            right = self.expression(binding if kind == "^" else binding + 1, depth + 1)
            left = Node(kind, kind, (left, right), left.start, right.end, left.source)
        return left

    def _operand(self, depth: int) -> Node:
        token = self.next
        if token.kind not in ("name", "number", ".", "(", "+", "-"):
            where = "ends" if token.kind == "end" else f'has "{token.text}"'
            raise token.mistake(f"The formula {where} where a column was expected.")
        self._waiting.pop()
        if token.kind in ("+", "-"):
            inner = self.expression(_SIGN_BINDING, depth)
            return Node(token.kind, token.text, (inner,), token.start, inner.end, token.source)
        if token.kind == "(":
            args, kind = [self.expression(2, depth)], "("
        elif token.kind == "name" and self.next.kind == "(":
            args, kind = self._arguments(depth), "call"
        else:
            return token
        return Node(kind, token.text, tuple(args), token.start, self.expect(")").end, token.source)

    def _arguments(self, depth: int) -> list[Node]:
        args: list[Node] = []
        while self.next.kind == ("," if args else "("):
            self._waiting.pop()
            args.append(self.expression(1, depth))
        return args
