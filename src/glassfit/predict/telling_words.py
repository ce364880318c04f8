"""Which words of a text, or options in a cell, made its contribution what it is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import quoted, shortened
from glassfit.model.expressions.text import normalized, occurrences
from glassfit.model.terms.routed import Routed
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import WordsView

MOST_WORDS = 3


def words_by_column(terms: Iterable[Term]) -> dict[tuple[str, ...], WordsView]:
    """Return the views of the terms that weigh words, with those of one column joined."""
    found: dict[tuple[str, ...], WordsView] = {}
    for term in terms:
        if isinstance(view := term.view(), WordsView):
            if isinstance(term, Routed):  # its view has the values of one output alone
                view = replace(view, values=view.values @ term.weights)
            earlier = found.get(term.columns)
            found[term.columns] = _joined(earlier, view) if earlier else view
    return found


def _joined(a: WordsView, b: WordsView) -> WordsView:
    phrases, first, place = np.unique(a.phrases + b.phrases, return_index=True, return_inverse=True)
    weights = np.zeros((len(phrases), a.values.shape[1]))
    np.add.at(weights, place, np.vstack([a.values, b.values]))
    shares = np.append(a.shares, b.shares)[first]
    return replace(a, phrases=tuple(phrases.tolist()), values=weights, support=shares)


def weightiest(view: WordsView, cells: pl.Series, toward: Floats) -> list[str]:
    """Name the words that pushed each row the way that it went, or else the ones that it lacks.

    `toward` has each row's weights on the outputs, under which its contribution is positive.
    """
    texts, labels = normalized(cells, view.separator), view.labels
    rows, which = occurrences(texts, view.phrases)
    held = np.split(which, np.searchsorted(rows, np.arange(1, len(cells))))

    def fact(text: str, own: Ints, weights: Floats, blank: bool) -> str:
        if blank:
            return "is blank"
        words = [_as_written(view.phrases[i], labels[i], text, view.separator) for i in own]
        if named := _largest(words, view.values[own] @ weights):
            return f"has {named}"
        pushes = -view.shares * (view.values @ weights)
        pushes[own] = 0
        best = np.argsort(-pushes, kind="stable")[:MOST_WORDS]
        named = _largest([labels[i] for i in best], pushes[best])
        return f"lacks {named}" if named else "has no telling word"

    return [f"{view.column} {text}" for text in map(fact, texts, held, toward, cells.is_null())]


def _as_written(phrase: str, label: str, text: str, separator: str) -> str:
    """The start of a word stands for the word that has it, so that the two weigh as one."""
    if separator or not phrase.startswith(" ") or phrase.endswith(" "):
        return label
    start = text.index(phrase)
    return text[start + 1 : text.index(" ", start + len(phrase))]


def _largest(words: Sequence[str], pushes: Floats) -> str:
    totals: dict[str, float] = defaultdict(float)
    for word, push in zip(words, pushes.tolist(), strict=True):
        totals[word] += push
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)[:MOST_WORDS]
    return quoted(shortened(word) for word in ranked if totals[word] > 0)
