"""Every layer's backward pass, against finite differences of a plain float64 forward pass."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import kl_div, log_expit, log_softmax

from glassfit.neural.convolution import Convolution, Pooling
from glassfit.neural.elman import LastStep, Recurrence
from glassfit.neural.network import Network, random_dense
from glassfit.neural.training.dense import OUTPUTS, UNITS
from glassfit.neural.training.passes import Examples, NetworkPass, sharded_gradient
from glassfit.numerics.scaling import Scaling

ROWS = 6


def singles(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def network_of(sizes, activation="tanh", output="identity", front=()):
    layers = random_dense(sizes, activation, np.random.default_rng(0))
    unscaled = Scaling(np.zeros(1), np.ones(1), 1)
    return Network(inputs=unscaled, front=front, output=output, targets=None, **layers)


def examples_of(inputs, *outputs):
    ones = np.eye(max(outputs[-1], 2), dtype=np.float32)[:, : outputs[-1]]
    targets = ones[np.random.default_rng(0).integers(len(ones), size=(ROWS, *outputs[:-1]))]
    return Examples(inputs, targets, np.linspace(0.5, 1.5, ROWS, dtype=np.float32))


def plain_forward(layer, x):
    if isinstance(layer, Convolution):
        margin = (len(layer.weights) // 2,) * 2
        padded = np.pad(x, [(0, 0), margin, margin, (0, 0)])
        filters = np.moveaxis(layer.weights, 3, 0)
        maps = [correlate(padded, f[None], mode="valid", method="direct") for f in filters]
        return np.concatenate(maps, axis=3) + layer.bias
    if isinstance(layer, Pooling):
        for axis in 1, 2:
            x = np.maximum.reduceat(x, np.arange(0, x.shape[axis], layer.size), axis)
        return np.maximum(x, 0)
    if isinstance(layer, Recurrence):
        states = [np.zeros((len(x), len(layer.bias)))]
        for step in x.swapaxes(0, 1):
            states.append(np.tanh(np.hstack([step, states[-1]]) @ layer.weights + layer.bias))
        return np.stack(states[1:], axis=1)
    return x[:, -1]


def plain_loss(network, examples):
    x = examples.inputs.astype(np.float64)
    for layer in network.front:
        x = plain_forward(layer, x)
    z, t = (
        replace(network, front=()).signals(x)[-1].reshape(examples.targets.shape),
        examples.targets,
    )
    losses = {
        "identity": (z - t) ** 2 / 2,
        "logistic": -t * log_expit(z) - (1 - t) * log_expit(-z),
        "multilabel": -t * log_expit(z) - (1 - t) * log_expit(-z),
        "exp": kl_div(t, np.exp(z)),
        "softmax": -t * log_softmax(z, axis=-1),
    }[network.output]
    return examples.weights @ losses.sum(axis=-1).reshape(ROWS, -1).mean(axis=1)


def differences(loss, theta, h):
    return np.array([loss(theta + e) - loss(theta - e) for e in h * np.eye(len(theta))]) / (2 * h)


def assert_gradient(network, examples):
    run = NetworkPass(network, network.flat(), ROWS * examples.steps)
    assert run(examples, back=True) == pytest.approx(plain_loss(network, examples), rel=1e-5)
    expected = differences(lambda t: plain_loss(network.on(t), examples), network.flat(), 1e-6)
    assert run.gradient == pytest.approx(expected, abs=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("activation", UNITS)
@pytest.mark.parametrize("output", OUTPUTS)
def test_dense_layers(activation, output):
    units = 1 if output == "logistic" else 3
    network = network_of([4, 5, 3, units], activation, output)
    assert_gradient(network, examples_of(2 * singles(ROWS, 4), units))


@pytest.mark.parametrize("sizes", [[4, 2], [1, 1], [1, 1, 1]])
def test_no_hidden_layer_and_single_units(sizes):
    assert_gradient(network_of(sizes), examples_of(singles(ROWS, sizes[0]), sizes[-1]))


@pytest.mark.parametrize(("size", "pool", "handed_on"), [(3, 2, 8), (5, 3, 2), (1, 1, 70)])
def test_convolution_and_pooling(size, pool, handed_on):
    first = Convolution(singles(size, size, 2, 3) / size, singles(3))
    second = Convolution(singles(size, size, 3, 2) / size, singles(2))
    front = first, Pooling(pool), second, Pooling(pool)
    network = network_of([handed_on, 3], output="softmax", front=front)
    assert_gradient(network, examples_of(singles(ROWS, 5, 7, 2), 3))


def test_pooling_counts_a_tied_maximum_once():
    flat_image = np.ones((ROWS, 4, 4, 1), dtype=np.float32)
    front = Convolution(np.abs(singles(1, 1, 1, 2)), np.abs(singles(2))), Pooling(2)
    assert_gradient(network_of([8, 1], front=front), examples_of(flat_image, 1))


@pytest.mark.parametrize(("ending", "outputs"), [((), (7, 2)), ((LastStep(),), (2,))])
def test_recurrence_through_time(ending, outputs):
    front = Recurrence(singles(3 + 4, 4) / 2, singles(4)), *ending
    assert_gradient(network_of([4, 2], front=front), examples_of(singles(ROWS, 7, 3), *outputs))


@pytest.mark.parametrize("activation", ["tanh", "prelu"])
def test_dropout_masks_both_directions_alike(activation):
    network, examples = network_of([4, 6, 5, 2], activation), examples_of(singles(ROWS, 4), 2)
    run = NetworkPass(network, network.flat(), ROWS)

    def loss(theta):
        run.theta = theta.astype(np.float32)
        return run(examples, 0.4, seed=1, back=True)

    expected = differences(loss, network.flat(), 1e-3)
    assert loss(network.flat()) != pytest.approx(plain_loss(network, examples))
    assert run.gradient == pytest.approx(expected, abs=2e-3)


def test_dropout_drops_its_share_and_keeps_the_mean():
    network = network_of([1, 5000, 1], "logistic")
    run = NetworkPass(network, np.zeros_like(network.flat()), ROWS)
    run(examples_of(singles(ROWS, 1), 1), 0.3, seed=1, back=False)
    hidden = run.stack.signal[1]
    assert np.mean(hidden == 0) == pytest.approx(0.3, abs=0.01)
    assert hidden.mean() == pytest.approx(0.5, abs=0.01)


def test_shards_add_up_to_the_whole_batch():
    network, examples = network_of([4, 5, 2]), examples_of(singles(ROWS, 4), 2)
    whole, *shards = (NetworkPass(network, network.flat(), ROWS) for _ in range(5))
    with ThreadPoolExecutor() as pool:
        loss = sharded_gradient(shards, examples, 0.0, 0, pool)
    assert loss == pytest.approx(whole(examples, back=True))
    assert shards[0].gradient == pytest.approx(whole.gradient, abs=1e-6)
