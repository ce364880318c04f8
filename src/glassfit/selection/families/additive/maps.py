"""Which columns are the latitude and the longitude of one place, and so make a map."""

import re

import polars as pl

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W_]+")
LATITUDES = {"lat", "latitude", "lattitude", "latitud", "breitengrad"}
LONGITUDES = {"lon", "lng", "long", "longitude", "longtitude", "longitud", "laengengrad"}
FEWEST_PLACES = 10  # distinct values of each


def maps_in(frame: pl.DataFrame) -> list[tuple[str, str]]:
    """Return each longitude with its latitude, whose headings are otherwise alike."""
    north, east = (_headed(frame, *kind) for kind in ((LATITUDES, 90), (LONGITUDES, 360)))
    return [(east[rest], north[rest]) for rest in east if rest in north]


def _headed(frame: pl.DataFrame, words: set[str], most: float) -> dict[tuple[str, ...], str]:
    """Return the columns of degrees that have one of these words, by their other words."""
    found = {}
    for name in frame.columns:
        own = [word.casefold() for word in _WORD.findall(name)]
        if words.isdisjoint(own) or not (column := frame[name]).dtype.is_numeric():
            continue
        if column.n_unique() >= FEWEST_PLACES and (column.abs() <= most).all():
            found[tuple(word for word in own if word not in words)] = name
    return found
