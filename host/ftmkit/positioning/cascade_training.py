"""Training the cascade's two networks, and compiling them."""

from dataclasses import replace
from typing import Any

import numpy as np

import sk2mpy

from ..learning import Floats
from ..learning.network import Network, fit_network
from ..ranging.model import MM
from . import trend
from .cascade import MAX_ANCHORS, UNITS, Cascade, Input, codes_of
from .survey import Survey, covering, means_by

_SCANS = 2500  # a smaller survey is repeated up to this, each time with new noise
_JITTER = {"range_m": 0.3, "rssi_dbm": 1.5}  # so that no place can be memorised
_DROPPED = 0.03  # of the readings, as sessions fail


def fit_cascade(survey: Survey, seed: int = 0) -> Cascade:
    """`survey` has a position for every anchor."""
    random, inputs = np.random.default_rng(seed), _inputs(survey)
    anchors = [*dict.fromkeys(each.anchor for each in inputs)]
    train = _augmented(survey, random)
    codes = codes_of(inputs, train.values, survey.channels).astype(float)
    places = [np.array([survey.anchors[anchor]]) for anchor in anchors]
    distances_m = np.hstack([trend.distances_m(train.positions, at) for at in places])
    kinds = np.array([each.kind for each in inputs])
    scales = np.array([codes[:, kinds == kind].std(axis=0).mean() for kind in kinds])
    scales = np.where(kinds == "heard", 1, np.maximum(scales, 1))
    ranging = fit_network(codes, distances_m, scales, random, units=12, members=3)
    # The second is trained on the first's outputs, and so learns to correct its errors.
    distances_mm, origin_m = ranging.predict(codes) / MM, survey.positions.mean(axis=0).round()
    scales = np.full(len(anchors), max(distances_mm.std(axis=0).mean(), 1))
    placing = fit_network(distances_mm, train.positions - origin_m, scales, random, units=8)
    return Cascade(
        inputs=inputs,
        ranging=_compiled(ranging, [f"{kind}_{i}" for i, kind in enumerate(kinds)], codes),
        placing=_compiled(placing, [f"dist_mm_{i}" for i in range(len(anchors))], distances_mm),
        origin_m=origin_m.astype(int).tolist(),
    )


def _inputs(survey: Survey) -> list[Input]:
    """A missing reading is imputed with the mean, and `heard` is its missing-value indicator."""
    heard, names = ~np.isnan(survey.values), [channel.anchor for channel in survey.channels]
    firsts = np.unique(names, return_index=True)[1]
    shares = means_by(survey.places(most=1000), 1.0 * heard)[:, firsts]
    anchors, inputs = [names[firsts[column]] for column in covering(shares, MAX_ANCHORS)], []
    for (anchor, kind), column in zip(survey.channels, survey.values.T, strict=True):
        if anchor in anchors:
            known = column[~np.isnan(column)]
            usual = round(known.mean() * UNITS[kind][1]) if len(known) else 0
            inputs.append(Input(anchor=anchor, kind=UNITS[kind][0], unheard=usual))
    return inputs + [Input(anchor=anchor, kind="heard", unheard=0) for anchor in sorted(anchors)]


def _augmented(survey: Survey, random: np.random.Generator) -> Survey:
    some = survey[np.resize(random.permutation(len(survey)), _SCANS)]
    anchors, kinds = zip(*survey.channels, strict=True)
    values = some.values + random.normal(0, [_JITTER[kind] for kind in kinds], some.values.shape)
    dropped = random.random(values.shape) < _DROPPED
    values[dropped[:, [anchors.index(anchor) for anchor in anchors]]] = np.nan
    return replace(some, values=values)


def _compiled(network: Network, names: list[str], seen: Floats) -> Any:
    """Inputs are clipped near their training range, since a network extrapolates badly."""
    low, high = seen.min(axis=0), seen.max(axis=0)
    ranges = np.transpose([np.floor(low - (high - low) / 20), np.ceil(high + (high - low) / 20)])
    graph, some = sk2mpy.network(*network, names), seen[:100].round()
    scope: dict[str, Any] = {"ranges": ranges, "whole_inputs": True, "output_step": MM}
    return sk2mpy.compile(graph, some, clamp=True, strict=False, **scope).program
