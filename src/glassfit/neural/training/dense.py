"""Dense layers, the loss and the weight update, compiled so that many steps run without Python.

    forward     z = a·W + b             a′ = g(z)
    backward    ∂W = aᵀ·δ,  ∂b = Σδ     δ below = δ·Wᵀ ∘ g′

Every output is paired with its own loss (identity with half the squared error, exp with half the
Poisson deviance, the others with the log loss), so the topmost δ is always output − target. All
parameters lie in one float32 vector, the weights before the biases, and their gradient in another.
These kernels call one another, which is why they share a file.
"""

import math
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Ints, Singles
from glassfit.numerics.jit import kernel

UNITS = ("identity", "relu", "prelu", "logistic", "tanh", "elu", "softplus", "arctan")
IDENTITY, RELU, PRELU, LOGISTIC, TANH, ELU, SOFTPLUS, ARCTAN = range(len(UNITS))
OUTPUTS = ("identity", "logistic", "softmax", "multilabel", "exp")
LINEAR, BINARY, SOFTMAX, MULTILABEL, EXP = range(len(OUTPUTS))

f32 = np.float32
_loop = kernel(fastmath={"contract", "reassoc", "nsz"}, no_cfunc_wrapper=True)
_part = kernel(fastmath={"contract", "nsz"}, no_cfunc_wrapper=True, no_cpython_wrapper=True)


class Stack(NamedTuple):
    """The dense layers' shapes, and room for one batch. Row l of a buffer is layer l's input."""

    layers: Ints  # inputs, outputs, and where the weights, the biases and prelu's α begin
    unit: int
    output: int
    to_input: bool  # whether δ is wanted at the inputs, for layers below these
    signal: Singles  # a on the way up; δ takes its place on the way down
    slope: Singles  # g′, times the dropout mask
    negative: Singles  # ∂a/∂α for prelu
    gradient: Singles


class Step(NamedTuple):
    """What every step of one fit shares."""

    adam: bool
    momentum: float
    dropout: float
    decay: float
    n_weights: int  # decay spares the parameters after these
    nesterov: bool = True
    beta_1: float = 0.9  # Adam's constants, as Kingma and Ba give them
    beta_2: float = 0.999
    epsilon: float = 1e-8


@_part
def _matrix(vector: Singles, rows: int, columns: int) -> Singles:
    return vector[: rows * columns].reshape(rows, columns)


@_part
def _exp(x: float) -> float:
    """eˣ for x ≤ 0, as (e^(x/256))²⁵⁶ to nine digits. Unlike the C library's, it vectorises."""
    t = (-30.0 if x < -30.0 else x) / 256
    e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(8):
        e *= e
    return e


@_part
def _ramp(unit: int, alpha: float, a: Singles, slope: Singles, negative: Singles) -> None:
    """Turn z into g(z) in place, and keep g′(z), for the activations made of straight lines."""
    if unit == PRELU:
        for i in range(len(a)):
            negative[i] = min(a[i], f32(0))
    leak = f32(alpha if unit == PRELU else 1.0 if unit == IDENTITY else 0.0)
    for i in range(len(a)):
        slope[i] = leak if a[i] < 0 else f32(1)
        a[i] *= slope[i]


@_part
def _curve(unit: int, a: Singles, slope: Singles) -> None:
    """The same for the curved ones. activations.py has them all in their plain form."""
    if unit in (LOGISTIC, TANH):
        k = 2.0 if unit == TANH else 1.0  # tanh z = 2·logistic(2z) − 1
        for i in range(len(a)):
            e = _exp(-k * abs(a[i]))
            h = 1 / (1 + e)
            a[i], slope[i] = k * (e * h if a[i] < 0 else h) + 1 - k, k * k * e * h * h
    elif unit == ELU:
        for i in range(len(a)):
            e = _exp(min(a[i], 0.0))
            a[i], slope[i] = (e - 1 if a[i] < 0 else a[i]), e
    elif unit == SOFTPLUS:
        for i in range(len(a)):
            e = _exp(-abs(np.float64(a[i])))
            a[i], slope[i] = max(a[i], 0) + math.log1p(f32(e)), (e if a[i] < 0 else 1) / (1 + e)
    else:
        for i in range(len(a)):
            a[i], slope[i] = math.atan(a[i]), 1 / (1 + a[i] * a[i])


@_part
def _drop(share: float, seed: int, a: Singles) -> None:
    """Zero a random share of `a` and scale up the rest. The same seed picks the same places."""
    u32 = np.uint32
    limit, gain = u32(share * 2**32), f32(1 / (1 - share))
    for i in range(len(a)):
        h = u32(u32(i) * u32(0x9E3779B9) + u32(seed))
        h = u32(u32(h ^ (h >> u32(16))) * u32(0x85EBCA6B))  # MurmurHash3's mixing
        h = u32(u32(h ^ (h >> u32(13))) * u32(0xC2B2AE35))
        a[i] *= f32(0) if h < limit else gain


@_part
def _forward(stack: Stack, theta: Singles, rows: int, dropout: float, seed: int) -> None:
    for k in range(len(stack.layers)):
        n_in, n_out, weights_at, bias_at, alpha_at = stack.layers[k]
        a, bias = stack.signal[k + 1][: rows * n_out], theta[bias_at : bias_at + n_out]
        z = a.reshape(rows, n_out)
        inputs = _matrix(stack.signal[k], rows, n_in)
        np.dot(inputs, _matrix(theta[weights_at:], n_in, n_out), z)
        for i in range(rows):
            for j in range(n_out):
                z[i, j] += bias[j]
        if k + 1 < len(stack.layers):
            slope, negative = stack.slope[k + 1][: len(a)], stack.negative[k + 1][: len(a)]
            if stack.unit in (IDENTITY, RELU, PRELU):
                _ramp(stack.unit, theta[alpha_at], a, slope, negative)
            else:
                _curve(stack.unit, a, slope)
            if dropout > 0:
                _drop(dropout, seed + k, a)
                _drop(dropout, seed + k, slope)
                if stack.unit == PRELU:
                    _drop(dropout, seed + k, negative)


@_part
def _backward(stack: Stack, theta: Singles, rows: int) -> None:
    for k in range(len(stack.layers) - 1, -1, -1):
        n_in, n_out, weights_at, bias_at, alpha_at = stack.layers[k]
        flat = stack.signal[k + 1][: rows * n_out]
        if k + 1 < len(stack.layers):
            slope, negative, total = stack.slope[k + 1], stack.negative[k + 1], 0.0
            if stack.unit == PRELU:
                for i in range(len(flat)):
                    total += flat[i] * negative[i]
                stack.gradient[alpha_at] = total
            for i in range(len(flat)):
                flat[i] *= slope[i]
        delta, inputs = flat.reshape(rows, n_out), _matrix(stack.signal[k], rows, n_in)
        np.dot(inputs.T, delta, _matrix(stack.gradient[weights_at:], n_in, n_out))
        bias = stack.gradient[bias_at : bias_at + n_out]
        for j in range(n_out):
            bias[j] = 0
        for i in range(rows):
            for j in range(n_out):
                bias[j] += delta[i, j]
        if k > 0 or stack.to_input:
            np.dot(delta, _matrix(theta[weights_at:], n_in, n_out).T, inputs)


@_part
def _loss(output: int, z: Singles, target: Singles, weight: Singles) -> float:
    """The weighted sum of the rows' losses. The output sums `z` become δ."""
    total = 0.0
    for i in range(len(z)):
        top, mass = -np.inf, 0.0
        if output == SOFTMAX:
            for j in range(z.shape[1]):
                top = max(top, z[i, j])
            for j in range(z.shape[1]):
                mass += _exp(z[i, j] - top)
            total += weight[i] * (top + math.log(mass))
        for j in range(z.shape[1]):
            if output == LINEAR:
                error = np.float64(z[i, j] - target[i, j])
                total += weight[i] * error * error / 2
            elif output == EXP:
                y = np.float64(target[i, j])
                error = math.exp(np.float64(z[i, j])) - y
                total += weight[i] * (error + (y * (math.log(y) - z[i, j]) if y > 0 else 0.0))
            else:
                if output != SOFTMAX:  # a logistic unit is a softmax whose other sum is 0
                    top = max(0.0, z[i, j])
                    mass = _exp(-top) + _exp(z[i, j] - top)
                    total += weight[i] * (top + math.log(mass))
                error = _exp(z[i, j] - top) / mass - target[i, j]
                total -= weight[i] * np.float64(target[i, j] * z[i, j])
            z[i, j] = weight[i] * error
    return total


@_loop
def propagate(
    stack: Stack,
    theta: Singles,
    target: Singles,
    weight: Singles,
    dropout: float,
    seed: int,
    back: bool,
) -> float:
    """The summed loss of the batch in `stack.signal[0]`; with `back`, also its gradient."""
    rows, n_out = target.shape
    _forward(stack, theta, rows, dropout, seed)
    z = _matrix(stack.signal[len(stack.layers)], rows, n_out)
    loss = _loss(stack.output, z, target, weight)
    if back:
        _backward(stack, theta, rows)
    return loss


@_part
def _flush(x: np.float32) -> np.float32:
    """Whatever decays would turn denormal in time, and arithmetic on those is far slower."""
    return f32(0) if abs(x) < f32(1e-15) else x


@_loop
def update(step: Step, state: Singles, gradient: Singles, rows: int, rate: float, t: int) -> None:
    """Step t, of Adam or of momentum, along a gradient summed over `rows` rows.

    `state` holds the parameters, their two moments, and their running average over about the last
    twentieth of the steps, which has less of the batches' noise and is what a fit returns.
    """
    theta, first, second, average = state[0], state[1], state[2], state[3]
    if step.adam:
        rate *= math.sqrt(1 - step.beta_2 ** float(t)) / (1 - step.beta_1 ** float(t))
    size, mu, share = f32(rate), f32(step.momentum), f32(max(20 / (t + 19), 0.002))
    per_row, decay = f32(1 / rows), f32(step.decay)
    keep_1, take_1, epsilon = f32(step.beta_1), f32(1 - step.beta_1), f32(step.epsilon)
    keep_2, take_2 = f32(step.beta_2), f32(1 - step.beta_2)
    for i in range(len(theta)):
        g = _flush(per_row * gradient[i] + (decay if i < step.n_weights else f32(0)) * theta[i])
        if step.adam:
            first[i] = _flush(keep_1 * first[i] + take_1 * g)
            second[i] = keep_2 * second[i] + take_2 * (g * g + f32(1e-30))
            direction = first[i] / (math.sqrt(second[i]) + epsilon)
        else:
            first[i] = _flush(mu * first[i] + g)
            direction = g + mu * first[i] if step.nesterov else first[i]
        theta[i] = _flush(theta[i] - size * direction)
        average[i] = _flush(average[i] + share * (theta[i] - average[i]))


@_loop
def descend(
    stack: Stack,
    step: Step,
    state: Singles,
    examples: tuple[Singles, Singles, Singles],
    bounds: Ints,
    seeds: Ints,
    rate: float,
    t: int,
) -> float:
    """One step for each batch `bounds[b]:bounds[b + 1]` of the examples; their summed loss."""
    X, target, weight = examples
    total, inputs = 0.0, stack.signal[0]
    back = len(X) > 0  # a literal True would compile `propagate` a second time
    for b in range(len(bounds) - 1):
        first, last = bounds[b], bounds[b + 1]
        batch = X[first:last].ravel()
        for i in range(len(batch)):
            inputs[i] = batch[i]
        wanted, counts = target[first:last], weight[first:last]
        total += propagate(stack, state[0], wanted, counts, step.dropout, seeds[b], back)
        update(step, state, stack.gradient, last - first, rate, t + b + 1)
    return total
