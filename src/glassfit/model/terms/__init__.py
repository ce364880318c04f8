"""The kinds of term that a model adds up. Importing one lets a model file hold it."""

from glassfit.model.terms import curve, levels, line, networks, polynomial, product, surface, words

__all__ = ["curve", "levels", "line", "networks", "polynomial", "product", "surface", "words"]
