"""How each kind of column becomes columns of numbers.

A converter is learned from training rows alone. It names its `terms`, turns any frame into one
matrix column per term, and says in `cautions` where a row is outside what it learned from.
"""

from glassfit.features.categories import Categories
from glassfit.features.dates import Dates
from glassfit.features.numbers import Levels, Numbers

__all__ = ["Categories", "Converter", "Dates", "Levels", "Numbers"]

Converter = Numbers | Levels | Categories | Dates
