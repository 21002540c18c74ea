"""A network with one hidden layer, trained by Levenberg-Marquardt as in the cascade's paper."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from . import Floats

_STEPS = 15
_DECAY = 1.0  # of the weights, which keeps the function smooth between the surveyed places


class Network(NamedTuple):
    """Each matrix has a row for each unit, and the bias last."""

    hidden: Floats
    output: Floats

    def run(self, inputs: Floats) -> Floats:
        return _with_ones(np.tanh(_with_ones(inputs) @ self.hidden.T)) @ self.output.T


def fit_network(
    inputs: Floats,
    targets: Floats,
    scales: Floats,
    random: np.random.Generator,
    units: int,
    members: int = 1,
) -> Network:
    """The mean of `members` networks, as one with all their units. `scales` divide the inputs."""
    centre, middle = inputs.mean(axis=0), targets.mean(axis=0)
    size = max(float(np.sqrt(targets.var(axis=0).mean())), 1e-3)
    scaled = (inputs - centre) / scales, (targets - middle) / size
    parts = [_trained(*scaled, units, random) for _ in range(members)]
    hidden = np.vstack([part.hidden for part in parts])
    hidden[:, :-1] /= scales
    hidden[:, -1] -= hidden[:, :-1] @ centre
    weights = np.hstack([part.output[:, :-1] for part in parts]) * size / members
    bias = np.mean([part.output[:, -1] for part in parts], axis=0) * size + middle
    return Network(hidden, np.column_stack([weights, bias]))


def _trained(inputs: Floats, targets: Floats, units: int, random: np.random.Generator) -> Network:
    """Lowers the sum of the errors' lengths, so that one wrong room does not outweigh the rest."""
    width = inputs.shape[1] + 1
    hidden = random.normal(0, width**-0.5, (units, width))
    network = Network(hidden, random.normal(0, 0.1, (targets.shape[1], units + 1)))

    def judged(network: Network) -> tuple[float, Floats, Floats]:
        errors = targets - network.run(inputs)
        lengths = np.sqrt((errors**2).mean(axis=1) + 0.01)
        return 2 * lengths.sum() + _DECAY * (_flat(network) ** 2).sum(), errors, 1 / lengths

    (loss, errors, weights), damping = judged(network), 0.1 * len(inputs)
    for _ in range(_STEPS):
        curvature, slope = _normal_equations(network, inputs, errors, weights)
        slope -= _DECAY * _flat(network)
        for _ in range(8):
            damped = cho_factor(curvature + (_DECAY + damping) * np.eye(len(slope)))
            first, second = np.split(_flat(network) + cho_solve(damped, slope), [hidden.size])
            trial = Network(first.reshape(hidden.shape), second.reshape(network.output.shape))
            if (verdict := judged(trial))[0] < loss:
                network, (loss, errors, weights), damping = trial, verdict, damping / 4
                break
            damping *= 5
        else:
            break
    return network


def _normal_equations(
    network: Network, inputs: Floats, errors: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """JᵀWJ and JᵀWe. J itself has a row for each output of each scan, and is never formed."""
    inputs, roots = _with_ones(inputs), np.sqrt(weights)[:, None]
    activity = np.tanh(inputs @ network.hidden.T)
    first = ((roots * (1 - activity**2))[:, :, None] * inputs[:, None]).reshape(len(inputs), -1)
    second, errors = roots * _with_ones(activity), roots * errors
    onward = np.repeat(network.output[:, :-1], inputs.shape[1], axis=1)
    mixed = (onward.T[:, :, None] * (first.T @ second)[:, None]).reshape(first.shape[1], -1)
    curvature = np.block(
        [
            [(first.T @ first) * (onward.T @ onward), mixed],
            [mixed.T, np.kron(np.eye(len(onward)), second.T @ second)],
        ]
    )
    return curvature, np.append(((errors.T @ first) * onward).sum(axis=0), errors.T @ second)


def _flat(network: Network) -> Floats:
    return np.append(network.hidden, network.output)


def _with_ones(values: Floats) -> Floats:
    return np.column_stack([values, np.ones(len(values))])
