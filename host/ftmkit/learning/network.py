"""Small dense networks, and Levenberg-Marquardt training as in the cascade's paper."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg.lapack import sposv

from . import Floats

SINGLE: DTypeLike = np.float32  # for training, which it makes twice as fast

_STEPS = 15
_DECAY = 1.0  # weight decay, which keeps the function smooth between the surveyed places


class Network(NamedTuple):
    """A layer has a row for each unit, with the bias last, as `sk2mpy.network` takes it."""

    layers: Sequence[Floats]
    activation: Literal["relu", "tanh"] = "tanh"

    def predict(self, values: Floats) -> Floats:
        for number, layer in enumerate(self.layers):
            if number:
                values = np.tanh(values) if self.activation == "tanh" else np.maximum(values, 0)
            values = values @ layer[:, :-1].T + layer[:, -1]
        return values


def fit_standardised(
    train: Callable[[Floats, Floats], Network],
    inputs: Floats,
    targets: Floats,
    input_scales: Floats,
    target_scale: float,
) -> Network:
    """`train` on centred and scaled data, and fold that scaling into the network's weights."""
    input_means, target_means = inputs.mean(axis=0), targets.mean(axis=0)
    network = train((inputs - input_means) / input_scales, (targets - target_means) / target_scale)
    first, last = network.layers[0], network.layers[-1]
    first[:, :-1] /= input_scales
    first[:, -1] -= first[:, :-1] @ input_means
    last *= target_scale
    last[:, -1] += target_means
    return network


def fit_network(
    inputs: Floats,
    targets: Floats,
    scales: Floats,
    random: np.random.Generator,
    units: int,
    members: int = 1,
) -> Network:
    """An ensemble of networks with one hidden layer, merged into one. `scales` divide `inputs`."""

    def train(inputs: Floats, targets: Floats) -> Network:
        parts = [_levenberg_marquardt(inputs, targets, units, random) for _ in range(members)]
        hidden, output = (np.array([part.layers[n] for part in parts], float) for n in (0, 1))
        merged = np.column_stack([*output[:, :, :-1], output[:, :, -1].sum(axis=0)]) / members
        return Network([np.vstack([*hidden]), merged])

    target_scale = max(float(np.sqrt(targets.var(axis=0).mean())), 1e-3)
    return fit_standardised(train, inputs, targets, scales, target_scale)


class _Fit(NamedTuple):
    """A network's state in training. The arrays have a column for each sample, for speed."""

    network: Network
    activity: Floats  # of the hidden units
    residuals: Floats
    weights: Floats  # of the samples, which turn the loss into weighted least squares
    loss: float


def _levenberg_marquardt(
    inputs: Floats, targets: Floats, units: int, random: np.random.Generator
) -> Network:
    """Minimises the sum of the residuals' norms, so that one outlier does not outweigh the rest."""
    inputs, targets = (each.T.astype(SINGLE, "C") for each in (with_ones(inputs), targets))
    size = units * len(inputs)

    def evaluate(flat: Floats) -> _Fit:
        hidden, output = flat[:size].reshape(units, -1), flat[size:].reshape(-1, units + 1)
        activity = np.tanh(hidden @ inputs)
        residuals = targets - output[:, :-1] @ activity - output[:, -1:]
        norms = np.sqrt((residuals**2).mean(axis=0) + 0.01)
        loss = 2 * norms.sum() + _DECAY * flat @ flat
        return _Fit(Network([hidden, output]), activity, residuals, 1 / norms, loss)

    spreads = np.repeat([len(inputs) ** -0.5, 0.1], [size, len(targets) * (units + 1)])
    flat, damping = random.normal(0, spreads).astype(SINGLE), 0.1 * inputs.shape[1]
    fit, identity = evaluate(flat), np.eye(len(flat), dtype=SINGLE)
    for _ in range(_STEPS):
        hessian, descent = _normal_equations(inputs, fit)
        for _ in range(8):
            damped = hessian + (_DECAY + damping) * identity
            # Rounding can make the Cholesky factorisation fail, and more damping mends that.
            _, step, failed = sposv(damped.T, descent - _DECAY * flat, lower=True, overwrite_a=True)
            if not failed and (trial := evaluate(flat + step)).loss < fit.loss:
                flat, fit, damping = flat + step, trial, damping / 4
                break
            damping *= 5
        else:
            break
    return fit.network


def _normal_equations(inputs: Floats, fit: _Fit) -> tuple[Floats, Floats]:
    """JᵀWJ and JᵀWe. The Jacobian J has a row for each output of each sample, and is not formed."""
    (hidden, output), roots = fit.network.layers, np.sqrt(fit.weights)
    slopes, residuals = roots * (1 - fit.activity**2), roots * fit.residuals
    first = (slopes[:, None] * inputs).reshape(hidden.size, -1)
    second = np.vstack([roots * fit.activity, roots])
    onward = np.repeat(output[:, :-1], len(inputs), axis=1)
    mixed = (onward.T[:, :, None] * (first @ second.T)[:, None]).reshape(hidden.size, -1)
    of_output = np.kron(np.eye(len(output), dtype=output.dtype), second @ second.T)
    hessian = np.block([[(first @ first.T) * (onward.T @ onward), mixed], [mixed.T, of_output]])
    at_hidden = (output[:, :-1].T @ residuals) * slopes
    return hessian, np.append(at_hidden @ inputs.T, residuals @ second.T)


def with_ones(*parts: Floats) -> Floats:
    """The `parts` side by side, and a column of ones for the bias."""
    return np.column_stack([*parts, np.ones(len(parts[0]))])
