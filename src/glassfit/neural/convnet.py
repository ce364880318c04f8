"""A convolutional classifier: stages of convolution, relu and pooling, then dense layers."""

from dataclasses import KW_ONLY, dataclass, field
from math import isqrt, prod
from typing import Annotated, Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from glassfit.core.arrays import Array, Singles
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import COUNT, NONE, Allowed, check_parameters
from glassfit.core.storage import stored
from glassfit.core.storage.marks import StoredAs
from glassfit.neural.classifier import NetworkClassifier
from glassfit.neural.convolution import Convolution, Pooling
from glassfit.neural.network import Layer, Shape, random_weights
from glassfit.neural.training.data import Data
from glassfit.neural.training.settings import BELOW_ONE, HIDDEN_LAYERS, are_counts, widths


@stored("convnet-classifier")
@dataclass(eq=False, repr=False)
class ConvNetClassifier(NetworkClassifier):
    """Classify images: an (n, h, w) or (n, h, w, c) array, or flat rows with `image_shape`.

    Parameters
    ----------
    filters, kernel_size, pool_size : sequence of int, odd int, int
        Each entry adds a convolution with that many filters and a max-pooling, of these sides.
    image_shape : (height, width), (height, width, channels) or None
        Without it, a flat row is a square image if its length allows, and else one line of pixels.
    hidden_layer_sizes, dropout, alpha, solver, momentum, learning_rate, learning_rate_init, \
batch_size, max_iter, shuffle, tol, n_iter_no_change, early_stopping, validation_fraction, \
random_state, verbose, warm_start, trace
        As in `MLPRegressor`.

    Attributes
    ----------
    filters_, image_shape_ : list of ndarray, tuple
        Each convolution's weights, and the images' height, width and channels.
    classes_, network_, certificate_, loss_curve_, validation_loss_curve_
        As in `MLPClassifier`.

    Examples
    --------
    >>> images = np.array([np.eye(4), np.eye(4)[::-1]] * 50)
    >>> net = ConvNetClassifier(random_state=0).fit(images, ["down", "up"] * 50)
    >>> net.predict(images[:2]).tolist()
    ['down', 'up']
    """

    filters: Any = (32, 64)
    hidden_layer_sizes: Any = (128,)
    _: KW_ONLY
    image_shape: Any = None
    kernel_size: int = 3
    pool_size: int = 2
    dropout: float = 0.3
    learning_rate: str = "cosine"
    learning_rate_init: float | str = 0.002
    max_iter: int = 10
    early_stopping: bool | str = False

    _largest_auto_batch: ClassVar[int] = 64

    image_shape_: Annotated[tuple[int, ...], StoredAs(Any)] = field(init=False)

    @property
    def filters_(self) -> list[Singles]:
        """Each convolution's weights, as (size, size, channels, filters)."""
        check_is_fitted(self)
        return [layer.weights for layer in self.network_.front if isinstance(layer, Convolution)]

    def _check_settings(self) -> None:
        super()._check_settings()
        sides = "(height, width) or (height, width, channels)"
        check_parameters(
            self,
            filters=Allowed(are_counts, "the number of filters in each layer, such as (32, 64)"),
            hidden_layer_sizes=HIDDEN_LAYERS,
            image_shape=NONE | Allowed(lambda x: are_counts(x) and 2 <= len(widths(x)) <= 3, sides),
            kernel_size=Allowed(lambda x: COUNT.holds(x) and x % 2, "an odd number, such as 3"),
            pool_size=COUNT,
            dropout=BELOW_ONE,
        )

    def _row_shape(self) -> Shape:
        return self.image_shape_

    def _is_consistent(self) -> bool:
        shape = self.image_shape_
        whole = isinstance(shape, tuple) and len(shape) == 3 and are_counts(shape)
        return whole and prod(shape) == self.n_features_in_ and super()._is_consistent()

    def _checked(self, X: Any, y: Any, reset: bool) -> tuple[Any, Array]:
        rows, shape = _flattened(X)
        rows, y = validate_data(self, rows, y, reset=reset)
        if reset:
            self.image_shape_ = self._shape_of(shape, self.n_features_in_)
        return self._images(rows, shape), self._coded(y)

    def _checked_inputs(self, X: Any) -> Array:
        rows, shape = _flattened(X)
        return self._images(validate_data(self, rows, reset=False), shape)

    def _shape_of(self, shape: Shape | None, pixels: int) -> Shape:
        if self.image_shape is None:
            side = isqrt(pixels)
            return shape or ((side, side, 1) if side * side == pixels else (1, pixels, 1))
        if prod(self.image_shape) != pixels:
            raise GlassfitError(
                f"image_shape {tuple(self.image_shape)} holds {prod(self.image_shape)} values, "
                f"but each image in X has {pixels}."
            )
        return (*map(int, self.image_shape), 1)[:3]

    def _images(self, rows: Array, shape: Shape | None) -> Array:
        if shape not in (None, self.image_shape_):
            raise GlassfitError(
                f"These images have height, width and channels {shape}, "
                f"but the network takes {self.image_shape_}."
            )
        return rows.reshape(-1, *self.image_shape_)

    def _front(self, data: Data, rng: np.random.Generator) -> tuple[tuple[Layer, ...], int]:
        shape: Shape = self.image_shape_
        size, pooling = int(self.kernel_size), Pooling(int(self.pool_size))
        layers: list[Layer] = []
        for filters in map(int, widths(self.filters)):
            weights = random_weights((size, size, shape[2], filters), 1, rng)
            layers += [Convolution(weights, np.zeros(filters, dtype=np.float32)), pooling]
            shape = pooling.after(layers[-2].after(shape))
        return tuple(layers), prod(shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _flattened(X: Any) -> tuple[Any, Shape | None]:
    """One row per image, and the images' shape if they came with one."""
    X = X if hasattr(X, "shape") else np.asarray(X)
    if len(X.shape) not in (3, 4):
        return X, None
    return np.reshape(X, (len(X), prod(X.shape[1:]))), (*X.shape[1:], 1)[:3]
