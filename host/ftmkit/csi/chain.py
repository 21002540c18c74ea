"""Two networks for one line of antennas: phases to an angle, and that with amplitudes to a place.

A survey has too few places to train on, and each has its own random fading. So the data are
augmented: channels are synthesised from each place's paths, as if the transmitter had moved.
"""

import warnings
from functools import partial
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..data.records import Record
from ..errors import UserError
from ..learning.network import Network, fit_standardised
from .angles import Sighting, Sightings
from .capture import Complexes, Floats
from .peaks import Axis
from .places import gap_m

CHANNELS = 8000
_LAYERS = (64,) * 4
_MEMBERS = 3
_MAX_MEMBERS, _MAX_LAYERS, _MAX_UNITS = 8, 8, 128  # in a file
_EPOCHS = 30
_L2 = 0.01
_MOVE = 0.65  # of the gap between places
_FADE_DB = 3
_SINE_JITTER = 0.01  # of each path's sine

Matrix = list[list[float]]


class Networks(Record):
    """An ensemble of ReLU networks. A stored layer has a row for each input, and the bias last."""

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

    def predict(self, inputs: Floats) -> Floats:
        networks = [Network([np.array(each).T for each in m], "relu") for m in self.members]
        return np.asarray(np.mean([network.predict(inputs) for network in networks], axis=0))


class Chain(Record):
    method: Literal["chain"] = "chain"
    aiming: Networks  # from phases to the angle
    placing: Networks  # from that and the powers to x and y

    def angles_rad(self, sightings: Sightings) -> Floats:
        csi = np.concatenate([each.capture.csi for each in sightings])
        return self.aiming.predict(_phases(csi))

    def locate(self, sightings: Sightings) -> Floats:
        csi = np.concatenate([each.capture.csi for each in sightings])
        return self.placing.predict(np.hstack([self.angles_rad(sightings), _powers_db(csi)]))


def fit_chain(sightings: Sightings, places_m: Floats, seed: int, channels: int = CHANNELS) -> Chain:
    subarrays, random = sightings[0].subarrays, np.random.default_rng(seed)
    if not subarrays.is_small_line:
        raise UserError("The chain is for one line of up to 12 antennas. Use `method` svr.")
    copies = -(-channels // len(places_m))
    moves_m = random.normal(0, _MOVE * gap_m(places_m), (len(places_m), copies, 3))
    moved_m = np.clip(places_m[:, None] + moves_m, places_m.min(axis=0), places_m.max(axis=0))
    csi = np.concatenate([*map(partial(_moved, random=random), sightings, places_m, moved_m)])
    moved_m = moved_m.reshape(-1, 3)
    aiming = _fit_ensemble(_phases(csi), np.arcsin(subarrays.towards(moved_m)[:, 0, 1:]), seed)
    inputs = np.hstack([aiming.predict(_phases(csi)), _powers_db(csi)])
    return Chain(aiming=aiming, placing=_fit_ensemble(inputs, moved_m[:, :2], seed))


def _moved(
    sighting: Sighting, place_m: Floats, moved_m: Floats, random: np.random.Generator
) -> Complexes:
    """The paths turn and weaken as the direct one would, and their phases are drawn anew."""
    capture, subarrays, paths, _ = sighting
    shape = len(moved_m), paths.amplitudes.shape[1]
    was_m, is_m = (np.linalg.norm(at - subarrays.centres_m, axis=1) for at in (place_m, moved_m))
    fading = 10 ** (random.normal(0, _FADE_DB, shape) / 20)
    gains = (was_m / np.maximum(is_m, 0.1))[:, None] * fading
    amplitudes = paths.amplitudes * gains * np.exp(2j * np.pi * random.random(shape))
    turned = subarrays.towards(moved_m) - subarrays.towards(place_m)
    sines = paths.sines + turned + random.normal(0, _SINE_JITTER, (*shape, 2))
    waves = amplitudes[..., None] * subarrays.steering(sines, capture.wavelength_m)[:, :, 0]
    return np.asarray(waves.mT @ Axis.of_delays(capture.offsets_hz).waves(paths.delays_s[0]))


def _phases(csi: Complexes) -> Floats:
    """The mean difference of phase between antennas 1, 2, 3... apart, as a point in a circle."""
    products = csi @ csi.conj().mT
    lags = np.transpose([np.trace(products, -lag, 1, 2) for lag in range(csi.shape[1])])
    return np.asarray(np.hstack([lags.real[:, 1:], lags.imag[:, 1:]]) / lags.real[:, :1])


def _powers_db(csi: Complexes) -> Floats:
    return np.asarray(10 * np.log10(np.maximum(np.mean(abs(csi) ** 2, axis=2), 1e-30)))


def _fit_ensemble(inputs: Floats, targets: Floats, seed: int) -> Networks:
    scales = np.maximum(inputs.std(axis=0), 1e-6), max(np.sqrt(targets.var(axis=0).sum()), 1e-6)
    trainers = [partial(_fit_mlp, seed=seed + member) for member in range(_MEMBERS)]
    networks = [fit_standardised(train, inputs, targets, *scales) for train in trainers]
    return Networks(members=[[each.T.round(6).tolist() for each in n.layers] for n in networks])


def _fit_mlp(inputs: Floats, targets: Floats, seed: int) -> Network:
    from sklearn.exceptions import ConvergenceWarning  # which a stored site can do without
    from sklearn.neural_network import MLPRegressor

    mlp = MLPRegressor(hidden_layer_sizes=_LAYERS, alpha=_L2, max_iter=_EPOCHS, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("error", "Training interrupted")  # it would swallow Ctrl-C
        try:
            mlp.fit(inputs, np.squeeze(targets))
        except UserWarning:
            raise KeyboardInterrupt from None
    layers = [np.vstack(each).T for each in zip(mlp.coefs_, mlp.intercepts_, strict=True)]
    return Network(layers, "relu")
