"""What the scans themselves say of an anchors file and the ranges, and the scans put right."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ftmtag.multilateration import AMBIGUOUS

from ..data.scans import Reading, Scan
from ..errors import log
from ..learning import Floats
from ..ranging.plausibility import unit_of
from .fixes import Fix
from .geometry import Geometry
from .mistakes import Move, Swap, check, whereabouts
from .residuals import misfit_m
from .self_calibration import correction_of, rough_scale
from .unlabelled.layout import aligned
from .unlabelled.walk import FEWEST_PLACES, Walk

_MOST_TAGS = 8  # that are calibrated: those with most scans
_LEAST_SCALE = 0.5  # no radio reads so short
_LONGEST_SWEEP_S = 10
_SIGMA_FROM_M = 3  # a range's standard deviation grows as the range plus this

_Line = tuple[float, dict[str, float], float]  # a `Correction`, with its offsets by MAC


@dataclass
class Review:
    """An empty one changes nothing."""

    places: int = 0  # that it rests on
    warnings: dict[Hashable, str] = field(default_factory=dict)  # by what they are about
    notes: dict[Hashable, str] = field(default_factory=dict)
    sources: dict[str, str | None] = field(default_factory=dict)  # whose place an anchor has
    lines: dict[str | None, _Line] = field(default_factory=dict)  # by tag
    mirror: tuple[Floats, Floats] | None = None  # two layouts that fit alike

    def tell(self, told: set[Hashable]) -> None:
        """Log what is not in `told`, and add it."""
        for write, texts in ((log.warning, self.warnings), (log.info, self.notes)):
            for about in [each for each in texts if each not in told]:
                write("%s", texts[about])
                told.add(about)

    def corrected(self, scan: Scan) -> Scan:
        """With swaps undone, a moved anchor set aside, and the tag's ranges calibrated."""
        readings = scan.readings
        if self.sources:
            sources = [self.sources.get(each.anchor, each.anchor) for each in readings]
            readings = [Reading(a, *r[1:]) for a, r in zip(sources, readings, strict=True) if a]
        if line := self.lines.get(scan.labels.get("tag")):
            readings = [_calibrated(reading, *line) for reading in readings]
        return scan if readings is scan.readings else Scan(scan.labels, readings, key=scan.key)

    def widened(self, fix: Fix) -> Fix:
        """Where another swap fits as well, the uncertainty reaches the position under that one."""
        if self.mirror is None or not fix.position:
            return fix
        other = aligned(np.array(fix.position[:2]), *self.mirror)
        apart_m = math.dist(fix.position[:2], other)
        flag = AMBIGUOUS if apart_m > fix.uncertainty_m else fix.flag
        return fix._replace(uncertainty_m=fix.uncertainty_m + apart_m, flag=flag)


class Sweeps:
    """Joins scans of one session, as a tracker takes them, into sweeps over the anchors."""

    def __init__(self) -> None:
        self._open = Scan()

    def add(self, scan: Scan) -> Scan | None:
        """The sweep that `scan` begins, which later ones extend. None if it extends one."""
        if len(scan.readings) != 1 or "time_s" not in scan.labels:
            return scan if scan.readings else None
        sweep, [reading] = self._open, scan.readings
        is_over = (
            reading.anchor in sweep.anchors
            or scan.labels.get("scan") != sweep.labels.get("scan")
            or not 0
            <= scan.labels["time_s"] - sweep.labels.get("time_s", math.inf)
            < _LONGEST_SWEEP_S
        )
        if is_over:
            sweep = self._open = Scan(scan.labels)
        sweep.readings.append(reading)
        sweep.anchors.add(reading.anchor)
        return sweep if is_over else None


def sweeps_of(scans: Iterable[Scan]) -> Iterator[Scan]:
    joined: dict[Hashable, Sweeps] = defaultdict(Sweeps)
    for scan in scans:
        if sweep := joined[scan.labels.get("run"), scan.labels.get("tag")].add(scan):
            yield sweep


def review(sweeps: Sequence[Scan], geometry: Geometry) -> Review:
    found = Review()
    if len(sweeps) < FEWEST_PLACES or (walk := Walk.among(sweeps, geometry)).places < FEWEST_PLACES:
        return found
    checked, found.places = check(walk, geometry.plan), walk.places
    scale = rough_scale(walk, geometry.plan)
    if max(scale, math.exp(checked.layout.radio.log_scale)) < _LEAST_SCALE:
        found.warnings["unit"] = (
            f"The anchors lie about {float(f'{1 / scale:.1g}'):g} times as far apart as the ranges "
            f"allow. Check the anchors file: is it in {unit_of(1 / scale)}? Give metres."
        )
        return found
    for mistake in checked.mistakes:
        if isinstance(mistake, Move):
            _set_aside(found, mistake, geometry)
        else:
            _undo(found, mistake, geometry)
    by_tag = defaultdict(list)
    for sweep in sweeps if geometry.calibrates else ():
        by_tag[sweep.labels.get("tag")].append(found.corrected(sweep))
    for tag in sorted(by_tag, key=lambda tag: -len(by_tag[tag]))[:_MOST_TAGS]:
        _calibrate(found, tag, by_tag[tag], geometry)
    return found


def _set_aside(found: Review, move: Move, geometry: Geometry) -> None:
    mac = [*geometry.places][move.anchor]
    found.sources[mac] = None
    found.warnings[mac] = (
        f"Anchor {geometry.macs[mac]} seems to have moved: its ranges put it "
        f"{whereabouts(move, geometry.plan)}. It is set aside. Measure it again, or look for "
        "metal or a wall beside it."
    )


def _undo(found: Review, swap: Swap, geometry: Geometry) -> None:
    macs = [*geometry.places]
    a, b = (macs[anchor] for anchor in swap.pairs[0])
    found.sources[a], found.sources[b] = found.sources.get(b, b), found.sources.get(a, a)
    first, *other = (" and ".join(geometry.macs[macs[n]] for n in pair) for pair in swap.pairs)
    text = f"Anchors {first} seem to be swapped in the anchors file, and are taken as swapped."
    if swap.mirror:
        found.mirror = swap.mirror
        text += (
            f" Or else {other[0]} are: in this layout the ranges cannot tell which, so "
            "uncertainty_m reaches both answers."
        )
    found.warnings[frozenset(swap.pairs)] = f"{text} Put the file right."


def _calibrate(found: Review, tag: str | None, sweeps: list[Scan], geometry: Geometry) -> None:
    """It must help held-out places by the model, and multilateration's own residuals too."""
    walk = Walk.among(sweeps, geometry)
    if walk.places < FEWEST_PLACES or not (correction := correction_of(walk, geometry.plan)):
        return
    scale, offsets_m, sigma_m = correction
    line = scale, dict(zip(geometry.places, offsets_m.tolist(), strict=True)), sigma_m
    sample = [sweeps[number] for number in walk.scans]
    corrected = [*map(Review(lines={tag: line}).corrected, sample)]
    if misfit_m(corrected, geometry) >= misfit_m(sample, geometry):
        return
    found.lines[tag] = line
    ends_m = sorted({round(each(offsets_m[walk.counts > 0]), 1) for each in (min, max)})
    offset = " to ".join(f"{each:+.1f}" for each in ends_m)
    found.notes["calibration", tag] = (
        f"The ranges{f' of {tag}' if tag else ''} read {scale:.2f} x the distance "
        f"{offset} m, and are corrected for that, as it helps held-out scans."
    )


def _calibrated(
    reading: Reading, scale: float, offsets_m: dict[str, float], least_m: float
) -> Reading:
    anchor, time_s, read_m, sigma_m, rssi_dbm = reading
    range_m = (read_m - offsets_m.get(anchor, 0)) / scale
    sigma_m *= (max(range_m, 0) + _SIGMA_FROM_M) / (max(read_m, 0) + _SIGMA_FROM_M)
    return Reading(anchor, time_s, range_m, max(sigma_m, least_m), rssi_dbm)
