"""Two networks for one line of antennas: phases to an angle, and that with amplitudes to a place.

A survey has too few places to train on, and each has its own chance pattern of fading. So they
learn from channels that are made of each place's paths, as if the transmitter had been moved.
"""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..data.records import Record
from ..errors import UserError
from .angles import Sighting
from .capture import Complexes, Floats
from .peaks import Axis
from .places import gap_m

CHANNELS = 8000
_LAYERS = (64,) * 4
_MEMBERS = 3
_MAX_MEMBERS, _MAX_LAYERS, _MAX_UNITS = 8, 8, 128  # in a file
_EPOCHS = 30
_PENALTY = 0.01
_MOVE = 0.65  # of the gap between places
_FADE_DB = 3
_SWAY = 0.01  # of each path's sine

Matrix = list[list[float]]


class Networks(Record):
    """Their mean is the answer. A layer has a row for each input, and the bias last."""

    members: list[list[Matrix]] = Field(min_length=1, max_length=_MAX_MEMBERS)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if max(map(len, self.members)) > _MAX_LAYERS:
            raise ValueError(f"a network is over the limit of {_MAX_LAYERS} layers")
        shapes = [[np.shape(layer) for layer in each] for each in self.members]
        if any(each != shapes[0] for each in shapes) or {*map(len, shapes[0])} != {2}:
            raise ValueError("the networks differ in shape")
        if any(after[0] != before[1] + 1 for before, after in pairwise(shapes[0])):
            raise ValueError("the layers do not fit each other")
        if any(units > _MAX_UNITS for _, units in shapes[0]):
            raise ValueError(f"a layer is over the limit of {_MAX_UNITS} units")
        return self

    @property
    def sizes(self) -> tuple[int, int]:
        """Of the input and the output."""
        return len(self.members[0][0]) - 1, len(self.members[0][-1][0])

    def run(self, inputs: Floats) -> Floats:
        answers = []
        for layers in self.members:
            values = inputs
            for number, layer in enumerate(map(np.array, layers)):
                values = (np.maximum(values, 0) if number else values) @ layer[:-1] + layer[-1]
            answers.append(values)
        return np.asarray(np.mean(answers, axis=0))


class Chain(Record):
    method: Literal["chain"] = "chain"
    aiming: Networks
    placing: Networks

    def angles_rad(self, sightings: Sequence[Sighting]) -> Floats:
        return self.aiming.run(_phases(np.concatenate([each.capture.csi for each in sightings])))

    def locate(self, sightings: Sequence[Sighting]) -> Floats:
        csi = np.concatenate([each.capture.csi for each in sightings])
        return self.placing.run(np.hstack([self.angles_rad(sightings), _powers_db(csi)]))


def fit_chain(
    sightings: Sequence[Sighting], places_m: Floats, seed: int, channels: int = CHANNELS
) -> Chain:
    subarrays, random = sightings[0].subarrays, np.random.default_rng(seed)
    if not subarrays.is_small_line:
        raise UserError("The chain is for one line of up to 12 antennas. Use `method` svr.")
    copies = -(-channels // len(places_m))
    moves_m = random.normal(0, _MOVE * gap_m(places_m), (len(places_m), copies, 3))
    moved_m = np.clip(places_m[:, None] + moves_m, places_m.min(axis=0), places_m.max(axis=0))
    csi = np.concatenate(
        [_moved(*each, random) for each in zip(sightings, places_m, moved_m, strict=True)]
    )
    moved_m = moved_m.reshape(-1, 3)
    aiming = _trained(_phases(csi), np.arcsin(subarrays.towards(moved_m)[:, 0, 1:]), seed)
    inputs = np.hstack([aiming.run(_phases(csi)), _powers_db(csi)])
    return Chain(aiming=aiming, placing=_trained(inputs, moved_m[:, :2], seed))


def _moved(
    sighting: Sighting, place_m: Floats, moved_m: Floats, random: np.random.Generator
) -> Complexes:
    """The paths turn and weaken as the direct one would, and their phases are drawn anew."""
    capture, subarrays, paths, _ = sighting
    shape = len(moved_m), paths.amplitudes.shape[1]
    was_m, is_m = (np.linalg.norm(at - subarrays.centres_m, axis=1) for at in (place_m, moved_m))
    gains = (was_m / np.maximum(is_m, 0.1))[:, None] * 10 ** (
        random.normal(0, _FADE_DB, shape) / 20
    )
    amplitudes = paths.amplitudes * gains * np.exp(2j * np.pi * random.random(shape))
    turned = subarrays.towards(moved_m) - subarrays.towards(place_m)
    sines = paths.sines + turned + random.normal(0, _SWAY, (*shape, 2))
    waves = amplitudes[..., None] * subarrays.steering(sines, capture.wavelength_m)[:, :, 0]
    return np.asarray(waves.mT @ Axis.of_delays(capture.offsets_hz).waves(paths.delays_s[0]))


def _phases(csi: Complexes) -> Floats:
    """The mean difference of phase between antennas 1, 2, 3... apart, as a point in a circle."""
    products = csi @ csi.conj().mT
    lags = np.transpose([np.trace(products, -lag, 1, 2) for lag in range(csi.shape[1])])
    return np.asarray(np.hstack([lags.real[:, 1:], lags.imag[:, 1:]]) / lags.real[:, :1])


def _powers_db(csi: Complexes) -> Floats:
    return np.asarray(10 * np.log10(np.maximum(np.mean(abs(csi) ** 2, axis=2), 1e-30)))


def _trained(inputs: Floats, targets: Floats, seed: int) -> Networks:
    from sklearn.exceptions import ConvergenceWarning  # which a stored site can do without
    from sklearn.neural_network import MLPRegressor

    centre, scales = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-6)
    middle, size = targets.mean(axis=0), max(np.sqrt(targets.var(axis=0).sum()), 1e-6)
    members = []
    for member in range(_MEMBERS):
        settings = {"alpha": _PENALTY, "max_iter": _EPOCHS, "random_state": seed + member}
        network = MLPRegressor(hidden_layer_sizes=_LAYERS, **settings)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("error", "Training interrupted")  # it would swallow Ctrl-C
            try:
                network.fit((inputs - centre) / scales, np.squeeze((targets - middle) / size))
            except UserWarning:
                raise KeyboardInterrupt from None
        layers = [np.vstack(each) for each in zip(network.coefs_, network.intercepts_, strict=True)]
        layers[0][:-1] /= scales[:, None]
        layers[0][-1] -= centre @ layers[0][:-1]
        layers[-1] *= size
        layers[-1][-1] += middle
        members.append([layer.round(6).tolist() for layer in layers])
    return Networks(members=members)
