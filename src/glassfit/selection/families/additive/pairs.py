"""The pairs of columns that a user names."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

import polars as pl

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option


def named_pairs(
    texts: Iterable[str],
    features: pl.DataFrame,
    resolve: Callable[[str], str],
    barred: Collection[str | None],
) -> list[tuple[str, str]]:
    """Read each "A:B". `resolve` finds a column by its name, and the `barred` form no pair."""
    found = {frozenset(pair): pair for pair in (_split(text, resolve) for text in texts)}
    for pair in found.values():
        if pair[0] == pair[1]:
            raise GlassfitError(f'{option.pairs} pairs "{pair[0]}" with itself.')
        for name in pair:
            if name not in features.columns or name in barred or features[name].n_unique() < 2:
                raise GlassfitError(
                    f'{option.pairs} names "{name}", which cannot be in a pair. That takes a '
                    "feature that varies, and is no text or exposure, nor increasing or decreasing."
                )
    return list(found.values())


def _split(text: str, resolve: Callable[[str], str]) -> tuple[str, str]:
    """A column's own name may hold a colon."""
    if not (places := [j for j, character in enumerate(text) if character == ":"]):
        raise GlassfitError(f'{option.pairs} takes a number, or pairs such as A:B, not "{text}".')
    for j in places[1:]:
        with suppress(GlassfitError):
            return resolve(text[:j].strip()), resolve(text[j + 1 :].strip())
    return resolve(text[: places[0]].strip()), resolve(text[places[0] + 1 :].strip())
