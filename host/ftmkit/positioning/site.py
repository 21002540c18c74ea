"""The site file: the models that were fitted on a survey. docs/formats.md has the keys."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from ftmtag.locator import AMBIGUOUS

from ..anchors import Position
from ..data.identity import by_mac
from ..data.records import Record, load, save
from ..data.scans import Reading, Scan
from ..data.table import Session
from ..errors import UserError
from ..learning import Floats, Mask
from ..ranging.model import MM
from .cascade import Cascade
from .fixes import UNFAMILIAR, Fix
from .maps import Maps
from .method import Estimates
from .neighbours import Neighbours
from .readings import measured
from .references import STEPS_PER_SIGMA, References
from .room_learned import LearnedRooms
from .survey import KINDS, MAX_ANCHORS, Channel, fingerprints

VERSION = 2

Method = Literal["neighbours", "map", "cascade"]
METHODS: tuple[Method, ...] = get_args(Method)
Point = Annotated[Position, Field(min_length=2, max_length=3)]

_BATCH = 10_000
_NOVELTY_M = 4  # version 1 adds this to the uncertainty for each unit of an unfamiliar novelty
_OF_POSITIONS = (  # the keys that a site of rooms alone does without
    "survey",
    "axes",
    "channels",
    "shares",
    "usual_anchors",
    "least_uncertainty_m",
    "variance_factor",
)


class Facts(Record):
    """Facts about the survey, which affect no position."""

    scans: int
    places: int
    held_out_error_m: float
    synthetic: dict[Method, str]  # the source of synthetic scans, for each method that used some


class Site(Record):
    """It gives positions, rooms or both. One that gives no positions has no `shares`."""

    format: Literal["ftmkit-site"] = "ftmkit-site"
    version: Literal[1, 2] = 2
    survey: Facts = Facts(scans=0, places=0, held_out_error_m=0, synthetic={})
    axes: Literal[2, 3] = 2
    channels: list[Channel] = Field(default=[], max_length=2 * MAX_ANCHORS)
    anchors: dict[str, Point]  # those that the user placed
    shares: dict[Method, PositiveFloat] = Field(default={})  # of each method in a position
    usual_anchors: int = Field(default=1, ge=1)  # that a scan hears
    least_uncertainty_m: PositiveFloat = 1
    variance_factor: NonNegativeFloat = 0
    references: References | None = None  # which tell an unfamiliar scan, whatever the method
    most_strangeness: PositiveFloat | None = None  # in version 1, `neighbours` does, by this bound
    neighbours: Neighbours | None = None
    map: Maps | None = None
    cascade: Cascade | None = None
    rooms: LearnedRooms | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rooms and not (self.shares or self.channels):
            return self
        if lacking := [name for name in _OF_POSITIONS if name not in self.model_fields_set]:
            raise ValueError(f"{lacking[0]} is missing")
        needed = ["neighbours", "most_strangeness"] if self.version == 1 else ["references"]
        for name in ("channels", "shares", *needed, *self.shares):
            if not getattr(self, name):
                raise ValueError(f"{name} is missing")
        for part in (self.references, self.neighbours, self.map, self.cascade):
            if part:
                part.check(self.channels, self.axes)
        return self

    @property
    def method(self) -> str:
        return " + ".join(self.shares) or "learned rooms"

    @cached_property
    def macs(self) -> dict[str, str]:
        """The name of each anchor in use, under its MAC."""
        return by_mac(anchor for anchor, _ in self.all_channels)

    @property
    def all_channels(self) -> list[Channel]:
        """Those of the positions and those of the rooms."""
        return self.channels + (self.rooms.channels if self.rooms else [])

    def require_inputs(self, scans: Sequence[Scan]) -> None:
        """Without one kind of its inputs, every scan would look like one that heard little."""
        for kind in sorted({kind for _, kind in self.all_channels}):
            if all(isnan(getattr(each, kind)) for scan in scans for each in scan.readings):
                lacking, other = KINDS[kind], "rssi" if kind == "range_m" else "ranges"
                raise UserError(
                    f"The site was fitted on {lacking}, and the data have none. "
                    f"Fit one with `inputs` {other}."
                )

    def reading(self, row: Session) -> Reading | None:
        return measured(row)

    def locate(self, scans: Sequence[Scan]) -> list[Fix]:
        starts = range(0, len(scans), _BATCH)
        return [fix for start in starts for fix in self._fixes(scans[start : start + _BATCH])]

    def save(self, path: Path) -> None:
        unused = {name for name, value in self if value is None} | {"map", "cascade"}
        unused |= set() if self.shares else {*_OF_POSITIONS}
        data = self.model_dump(mode="json", exclude=unused - {*self.shares})
        save(data, path, separators=(",", ":"))

    def _fixes(self, scans: Sequence[Scan]) -> list[Fix]:
        fixes = self._positions(scans) if self.shares else [*map(self._unplaced, scans)]
        if not self.rooms:
            return fixes
        found = zip(fixes, self.rooms.chances(scans), strict=True)
        return [fix._replace(room_chances=chances) for fix, chances in found]

    def _unplaced(self, scan: Scan) -> Fix:
        heard = {reading.anchor for reading in scan.readings} & self.macs.keys()
        return Fix(flag=None, anchors=len(heard)) if heard else Fix()

    def _positions(self, scans: Sequence[Scan]) -> list[Fix]:
        values = fingerprints(scans, self.channels)
        estimates = {n: getattr(self, n).predict(values, self.channels) for n in self.shares}
        positions, variances = blended(estimates, self.shares)
        heard = anchors_heard(values, self.channels)
        few = heard < min(3, self.usual_anchors)
        radii_m = np.sqrt(self.least_uncertainty_m**2 + self.variance_factor * variances)
        radii_m *= inflation(heard, self.usual_anchors)
        radii_m, is_novel = self._widened(radii_m, values, few)
        distances_m: list[dict[str, float]] = [{}] * len(scans)
        if self.cascade:
            table = np.maximum(self.cascade.distances_mm(values, self.channels), 0) * MM
            anchors = self.cascade.anchors
            distances_m = [dict(zip(anchors, each, strict=True)) for each in table.tolist()]
        flags = np.where(is_novel, UNFAMILIAR, np.where(few, AMBIGUOUS, "")).tolist()
        found = zip(positions.tolist(), radii_m.tolist(), flags, heard.tolist(), strict=True)
        return [
            Fix(tuple(at), radius_m, flag or None, count, each) if count else Fix()
            for (at, radius_m, flag, count), each in zip(found, distances_m, strict=True)
        ]

    def _widened(self, radii_m: Floats, values: Floats, few: Mask) -> tuple[Floats, Mask]:
        """The uncertainty of scans that may be from beyond the survey, and which are unfamiliar."""
        if self.references:
            scores = self.references.scores(values, self.channels)
            is_novel = self.references.are_unfamiliar(scores, few)
            radii_m = radii_m * (1 + is_novel * scores.steps / STEPS_PER_SIGMA)
            return radii_m + scores.margins_m, is_novel
        assert self.neighbours  # version 1, whose answers must not change
        assert self.most_strangeness
        novelty = self.neighbours.novelty(values)
        is_novel = novelty > self.most_strangeness
        return radii_m + _NOVELTY_M * novelty * is_novel, is_novel


def blended(estimates: Mapping[Method, Estimates], shares: Mapping[Method, float]) -> Estimates:
    """The weighted mean. The methods' disagreement adds to its variance."""
    positions, variances = map(np.array, zip(*(estimates[name] for name in shares), strict=True))
    mean = np.average(positions, axis=0, weights=[*shares.values()])
    variances += ((positions - mean)[..., :2] ** 2).sum(axis=2)
    return Estimates(mean, np.average(variances, axis=0, weights=[*shares.values()]))


def anchors_heard(values: Floats, channels: Sequence[Channel]) -> Floats:
    names = np.array([channel.anchor for channel in channels])
    return np.asarray((~np.isnan(values) @ (names[:, None] == np.unique(names))).sum(axis=1))


def inflation(heard: Floats, usual: int) -> Floats:
    """The factor on the uncertainty of a scan that heard fewer anchors than usual."""
    return np.maximum(1, usual / np.maximum(heard, 1))


def load_site(path: Path) -> Site:
    return load(Site, path, "site", "ftmkit locate fit", {"version": VERSION})
