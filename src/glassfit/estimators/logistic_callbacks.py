"""Tell scikit-learn's callbacks, such as `ProgressBar` and `ScoringMonitor`, of a fit's steps."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from sklearn.callback import CallbackContext

from glassfit.optimize.line_search import Point


class Listeners(NamedTuple):
    """`given` holds the estimator, and the data that its `fit` was called with."""

    context: CallbackContext
    given: dict[str, Any]

    def watch(
        self, attributes: Callable[[Point], dict[str, Any]], points: Iterator[Point]
    ) -> Iterator[Point]:
        """The same points, until a callback says to stop. Each try for a next one is a task.

        So the last task, which finds that no step is left, ends without a model.
        """
        point = next(points)
        yield point
        while True:
            task = self.context.subcontext(task_name="iteration")
            before = partial(attributes, point)
            task.call_on_fit_task_begin(**self.given, reconstruction_attributes=before)
            if (following := next(points, None)) is None:
                task.call_on_fit_task_end(**self.given)
                return
            point, after = following, partial(attributes, following)
            stop = task.call_on_fit_task_end(**self.given, reconstruction_attributes=after)
            yield point
            if stop:
                return
