"""Distances for a walk among known anchors, so that a model can be calibrated with no truth."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..anchors import Position
from ..data.identity import by_mac, mac_of
from ..data.scans import Reading, scans_of
from ..data.table import Session
from ..errors import UserError, log
from ..ranging.anchor_pairs import with_distances
from .geometry import Geometry
from .readings import as_named
from .review import review
from .self_calibration import fit_radio
from .unlabelled.likelihood import Likelihood
from .unlabelled.walk import FEWEST_PLACES, Walk


def labelled(rows: Sequence[Session], anchors: Mapping[str, Position]) -> list[Session]:
    """With `true_m` from the sessions between anchors, or else from a walk among them."""
    known = by_mac(anchors)
    if any("from_anchor" in r or "true_m" in r or mac_of(r.get("tag", "")) in known for r in rows):
        return with_distances(rows, anchors)
    inferred = _of_walk(rows, anchors)
    log.info("The data have no true_m, so the errors below are against inferred distances.")
    return inferred


def _of_walk(rows: Sequence[Session], anchors: Mapping[str, Position]) -> list[Session]:
    """Sessions from distinct places, with `true_m` from a position that their ranges suggest.

    The position is drawn from the posterior, as the likeliest would understate the errors.
    """
    geometry, sessions = Geometry(anchors), dict[int, Session]()

    def read(row: Session) -> Reading | None:
        reading = geometry.reading(as_named(row, geometry.macs))
        sessions[id(reading)] = row
        return reading

    scans = scans_of(rows, read)
    if (walk := Walk.among(scans, geometry)).places < FEWEST_PLACES:
        raise UserError(
            f"With no true_m, calibration needs ranges to three known anchors from {FEWEST_PLACES} "
            "places, or sessions between anchors. The data have too few. Record a longer walk."
        )
    found = review(scans, geometry)
    if found.warnings:
        raise UserError(f"{next(iter(found.warnings.values()))} Then calibrate again.")
    if not found.lines:
        raise UserError(
            "No calibration helps held-out scans of this walk, so the ranges are best left as "
            "they are."
        )
    layout = fit_radio(walk, geometry.plan).layout
    draws = Likelihood(walk, layout).draws(layout)
    tags = np.random.default_rng(0).permuted(draws, axis=1)[:, 0]
    distances_m = walk.distances_m(tags, geometry.plan).round(2).tolist()
    return [
        sessions[id(reading)] | {"true_m": each_m[reading.anchor]}
        for number, row_m in zip(walk.scans.tolist(), distances_m, strict=True)
        for each_m in [dict(zip(geometry.places, row_m, strict=True))]
        for reading in scans[number].readings
        if reading.anchor in each_m
    ]
