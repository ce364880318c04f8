"""The algebra of terms: a*b is a + b + a:b, and so on, in the order that R gives them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from glassfit.core.diagnostics import suggestion
from glassfit.workflows.regress.formula.syntax import DEEPEST, Node, Sides

MOST_TERMS = 2000
ARITHMETIC = ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "I")
FACTORS = ("factor", "C", "as.factor")
FUNCTIONS = (*ARITHMETIC, "poly", *FACTORS, "offset")

_Terms = list[frozenset[str]]


@dataclass(frozen=True)
class Formula:
    """A term is a product of atoms: columns, or functions of them."""

    response: Node
    intercept: bool
    terms: tuple[tuple[Node, ...], ...]
    offsets: tuple[Node, ...]

    @property
    def atoms(self) -> dict[str, Node]:
        return {atom.label: atom for term in self.terms for atom in term}

    @property
    def predictors(self) -> list[str]:
        nodes = (*self.atoms.values(), *self.offsets)
        return list(dict.fromkeys(name.text for node in nodes for name in node.names()))


def leaves(node: Node) -> Iterable[Node]:
    """The atoms of one side, and its dots and numbers. A sum may be too long to recurse into."""
    waiting = [node]
    while waiting:
        if (node := waiting.pop()).kind == "call" or not node.args:
            _check(node)
            yield node
        else:
            waiting += node.args[::-1]


def _check(node: Node) -> None:
    if node.depth > DEEPEST:
        raise node.mistake("The formula is nested too deeply.")
    if node.kind == "call" and node.text not in FUNCTIONS:
        name = replace(node, end=node.start + len(node.text))
        hint = suggestion(node.text, FUNCTIONS)
        raise name.mistake(f'A formula has no function "{node.text}". {hint}')
    for arg in node.args:
        _check(arg)


def expand(sides: Sides, resolve: Callable[[Node], str], others: Sequence[str]) -> Formula:
    """`resolve` gives the column that a name means, and a dot stands for the `others`."""
    algebra = _Algebra(resolve, others)
    response = algebra.resolved(sides.left)
    terms = sorted(algebra.terms(sides.right), key=len)
    place = {label: i for i, label in enumerate(algebra.atoms)}
    products = [tuple(algebra.atoms[a] for a in sorted(t, key=place.__getitem__)) for t in terms]
    for product in products:
        for atom in product:
            if atom.label == response.label:
                raise atom.mistake(f'"{atom.label}" is the response, so it cannot be a term too.')
            if _is_offset(atom) and len(product) > 1:
                raise atom.mistake("An offset cannot be part of an interaction.")
    return Formula(
        response,
        algebra.intercept,
        tuple(product for product in products if not _is_offset(product[0])),
        tuple(product[0] for product in products if _is_offset(product[0])),
    )


def _is_offset(atom: Node) -> bool:
    return (atom.kind, atom.text) == ("call", "offset")


@dataclass
class _Algebra:
    resolve: Callable[[Node], str]
    others: Sequence[str]
    atoms: dict[str, Node] = field(default_factory=dict)  # in order of first mention
    intercept: bool = True

    def resolved(self, node: Node) -> Node:
        if node.kind == "name":
            return replace(node, text=self.resolve(node))
        if node.kind == "=":
            return node
        return replace(node, args=tuple(map(self.resolved, node.args)))

    def terms(self, node: Node, adding: bool = True) -> _Terms:
        summands = []
        while node.kind in ("+", "-") and len(node.args) == 2:
            summands.append((node.kind, node.args[1]))
            node = node.args[0]
        found = self._summand(node, adding)
        for sign, summand in reversed(summands):
            more = self.terms(summand, adding == (sign == "+"))
            found = _union(found, more) if sign == "+" else [t for t in found if t not in more]
        return found

    def _summand(self, node: Node, adding: bool) -> _Terms:
        if node.kind == "number":
            if float(node.text) not in (0, 1):
                raise node.mistake(
                    "A number is no term: 0 removes the intercept, and 1 keeps it. "
                    "Put arithmetic inside I(), as in I(2 * x)."
                )
            self.intercept = adding == bool(float(node.text))
            return []
        if node.kind == ".":
            return [self._atom(replace(node, kind="name", text=name)) for name in self.others]
        if node.kind in ("name", "call"):
            return [self._atom(self.resolved(node))]
        if len(node.args) == 1:
            inner = self.terms(node.args[0], adding != (node.kind == "-"))
            return [] if node.kind == "-" else inner
        if node.depth > 3 * DEEPEST:
            raise node.mistake("The formula is nested too deeply.")
        return self._power(node) if node.kind == "^" else self._product(node)

    def _atom(self, node: Node) -> frozenset[str]:
        self.atoms.setdefault(node.label, node)
        return frozenset([node.label])

    def _product(self, node: Node) -> _Terms:
        left, right = (self._side(arg) for arg in node.args)
        if node.kind == "/":
            return _union(left, _crossed([frozenset().union(*left)], right, node))
        crossed = _crossed(left, right, node)
        return crossed if node.kind == ":" else _union(left, right, crossed)

    def _side(self, node: Node) -> _Terms:
        if terms := self.terms(node):
            return terms
        raise node.mistake("An interaction needs a column on each side. Put arithmetic inside I().")

    def _power(self, node: Node) -> _Terms:
        base, order = self._side(node.args[0]), node.args[1]
        if len(base) == 1:
            # R reads x^2 as x, in silence, which nobody means.
            raise node.mistake(f"For a power, write I({node.label}). Outside I(), ^ crosses terms.")
        if order.kind != "number" or not order.text.isdecimal() or not int(order.text):
            raise order.mistake("The order of interactions is a whole number, as in (a + b)^2.")
        found = base
        for _ in range(min(int(order.text), len(base)) - 1):
            found = _crossed(base, found, node)
        return found


def _union(*lists: _Terms) -> _Terms:
    return list(dict.fromkeys(term for terms in lists for term in terms))


def _crossed(left: _Terms, right: _Terms, node: Node) -> _Terms:
    if len(crossed := _union([a | b for a in left for b in right])) > MOST_TERMS:
        raise node.mistake(f"This makes more than {MOST_TERMS:,} terms.")
    return crossed
