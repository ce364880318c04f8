"""The rows that a lesson works on, with the words and the Python that say where they came from."""

from dataclasses import dataclass, replace

import numpy as np

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.present.report.page import Callout


@dataclass(frozen=True)
class LessonData:
    """`y` holds numbers, or class names as strings. Running `code` defines `X` and `y`."""

    X: Floats
    y: Array
    features: tuple[str, ...]
    target: str
    story: str
    code: str

    def __len__(self) -> int:
        return len(self.X)

    @property
    def has_classes(self) -> bool:
        return self.y.dtype.kind == "U"

    @property
    def classes(self) -> list[str]:
        return [str(name) for name in np.unique(self.y)]

    @property
    def codes(self) -> Ints:
        return np.unique(self.y, return_inverse=True)[1]

    @property
    def about(self) -> Callout:
        return Callout("Data", self.story)

    def then(self, story: str, code: str) -> "LessonData":
        """The same rows with one more step recorded."""
        return replace(self, story=f"{self.story} {story}".strip(), code=f"{self.code}\n{code}")

    def standardised(self) -> "LessonData":
        """Columns with mean 0 and standard deviation 1, so that their units don't matter."""
        step = self.then(
            "Values are standardised: less their column's mean, over its standard deviation.",
            "X = (X - X.mean(axis=0)) / X.std(axis=0)",
        )
        X = (self.X - self.X.mean(axis=0)) / self.X.std(axis=0)
        return replace(
            step, X=X, features=tuple(f"{name} (standardised)" for name in self.features)
        )

    def on_plane(self) -> "LessonData":
        """Two columns: a lone column gets a second one of zeros, so that it can be drawn."""
        if len(self.features) == 2:
            return self
        step = self.then("A column of zeros is the second axis.", "X = np.c_[X, np.zeros(len(X))]")
        return replace(
            step, X=np.c_[self.X, np.zeros(len(self))], features=(*self.features, "zero")
        )
