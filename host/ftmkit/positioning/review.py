"""What the scans themselves say of an anchors file and the ranges, and the scans put right."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ftmtag.locator import AMBIGUOUS

from ..data.identity import mac_of
from ..data.scans import Reading, Scan
from ..errors import log
from ..learning import Floats
from ..ranging.plausibility import unit_of
from .fixes import Fix
from .geometry import Geometry
from .mistakes import MOST_MISTAKES, Move, Swap, check, whereabouts
from .residuals import misfit_m
from .self_calibration import correction_of, fit_radio, rough_scale
from .unlabelled.layout import Layout, aligned
from .unlabelled.walk import FEWEST_PLACES, Walk

_LATE_PLACES = 8  # more than for a whole walk, as each further test can err
_MOST_TAGS = 8  # that are calibrated: those with most scans
_LEAST_SCALE, _USUAL_SCALE = 0.8, 1.5  # no radio reads shorter, and few read longer
_STRETCHED = " An ESP32 indoors can read so. If yours should not, the anchors file is too small."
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

    def withdraw(self, later: "Review", told: set[Hashable]) -> None:
        for about in self.warnings.keys() - later.warnings.keys():
            log.info("No longer so: %s.", re.split(r"[.:] ", self.warnings[about])[0])
            told.discard(about)

    def corrected(self, scan: Scan) -> Scan:
        """With swaps undone, a moved anchor set aside, and the tag's ranges calibrated."""
        readings, anchors = scan.readings, scan.anchors
        if self.sources:
            anchors = {source for a in anchors if (source := self.sources.get(mac_of(a), a))}
            sources = [self.sources.get(each.anchor, each.anchor) for each in readings]
            readings = [Reading(a, *r[1:]) for a, r in zip(sources, readings, strict=True) if a]
        if line := self.lines.get(scan.labels.get("tag")):
            readings = [_calibrated(reading, *line) for reading in readings]
        return scan if readings is scan.readings else Scan(scan.labels, readings, anchors, scan.key)

    def widened(self, fix: Fix) -> Fix:
        """Where another swap fits as well, the uncertainty reaches the position under that one."""
        if self.mirror is None or not fix.position:
            return fix
        other = aligned(np.array(fix.position[:2]), *self.mirror)
        apart_m = math.dist(fix.position[:2], other)
        flag = AMBIGUOUS if apart_m > fix.uncertainty_m else fix.flag
        return fix.widened_to(fix.uncertainty_m + apart_m)._replace(flag=flag)


def review(sweeps: Sequence[Scan], geometry: Geometry) -> Review:
    found, by_tag = Review(), defaultdict[str | None, list[Scan]](list)
    if len(sweeps) < FEWEST_PLACES:
        return found
    for sweep in sweeps:
        by_tag[sweep.labels.get("tag")].append(sweep)
    tags = sorted(by_tag, key=lambda tag: -len(by_tag[tag]))[:_MOST_TAGS]
    # Tags differ in their offsets, so the one that walked most is the witness, if any did.
    walks = {tag: Walk.among(by_tag[tag], geometry) for tag in tags}
    witness = max(tags, key=lambda tag: walks[tag].places)
    if (walk := walks[witness]).places >= FEWEST_PLACES or len(tags) == 1:
        sweeps = by_tag[witness]
    else:
        walk = Walk.among(sweeps, geometry)
    if walk.places < FEWEST_PLACES:
        return found
    checked, found.places = check(walk, geometry.plan), walk.places
    scale = math.exp(checked.layout.radio.log_scale)
    if max(scale, rough := rough_scale(walk, geometry.plan)) < _LEAST_SCALE:
        found.warnings["scale"] = _too_large(rough if rough < 0.1 else scale)
        return found
    if len(checked.mistakes) == MOST_MISTAKES:  # its guesses would do more harm than good
        found.warnings["many"] = (
            "The ranges disagree with several anchors' places. Check the anchors file, or compare "
            "it with what `ftmkit locate anchors` finds."
        )
        return found
    for mistake in checked.mistakes or _moved_lately(sweeps, geometry):
        if isinstance(mistake, Move):
            _set_aside(found, mistake, geometry)
        else:
            _undo(found, mistake, geometry)
    for tag in tags if geometry.calibrates else ():
        own_sweeps, own = by_tag[tag], walks[tag]
        if found.sources and own.places >= FEWEST_PLACES:
            own = Walk.among(own_sweeps := [*map(found.corrected, own_sweeps)], geometry)
        if own.places >= FEWEST_PLACES:
            layout = checked.layout if own is walk else fit_radio(own, geometry.plan).layout
            _calibrate(found, tag, own_sweeps, own, layout, geometry)
    return found


def _too_large(scale: float) -> str:
    cause = f"is it in {unit_of(1 / scale)}" if scale < 0.5 else "was its plan scaled wrongly"
    return (
        f"The anchors lie further apart than the ranges allow. Check the anchors file: {cause}? "
        "It takes metres."
    )


def _moved_lately(sweeps: Sequence[Scan], geometry: Geometry) -> list[Move]:
    """The earlier scans outvote a move in the last quarter."""
    walk = Walk.among(sweeps[3 * len(sweeps) // 4 :], geometry)
    mistakes = check(walk, geometry.plan).mistakes if walk.places >= _LATE_PLACES else []
    return [each for each in mistakes if isinstance(each, Move) and len(mistakes) == 1]


def _set_aside(found: Review, move: Move, geometry: Geometry) -> None:
    mac = [*geometry.places][move.anchor]
    found.sources[mac] = None
    found.notes[mac, "aside"] = f"The positions do without {geometry.macs[mac]}."
    found.warnings[mac] = (
        f"Anchor {geometry.macs[mac]} seems to have moved: its ranges put it "
        f"{whereabouts(move, geometry.plan)}. Measure it again, or look for "
        "metal or a wall beside it."
    )


def _undo(found: Review, swap: Swap, geometry: Geometry) -> None:
    macs = [*geometry.places]
    cycle = [macs[anchor] for anchor in swap.cycles[0]]
    found.sources |= {a: found.sources.get(b, b) for a, b in pairwise([*cycle, cycle[0]])}
    names = [[geometry.macs[macs[anchor]] for anchor in each] for each in swap.cycles]
    first, *other = (f"{', '.join(each[:-1])} and {each[-1]}" for each in names)
    text = f"Anchors {first} seem to be swapped in the anchors file"
    if cycle[2:]:
        text += ": each is in the place of the next"
    if swap.mirror:
        found.mirror = swap.mirror
        text += f". Or else {other[0]} are: in this layout the ranges cannot tell which"
    found.notes[*cycle] = f"The positions take {first} as swapped."
    found.warnings[frozenset(swap.cycles)] = f"{text}. Put the file right."


def _calibrate(
    found: Review,
    tag: str | None,
    sweeps: list[Scan],
    walk: Walk,
    layout: Layout,
    geometry: Geometry,
) -> None:
    """It must help held-out places by the model, and multilateration's own residuals too."""
    if not (correction := correction_of(walk, layout)):
        return
    scale, offsets_m, sigma_m = correction
    line = scale, dict(zip(geometry.places, offsets_m.tolist(), strict=True)), sigma_m
    sample = [sweeps[number] for number in walk.scans]
    corrected = [*map(Review(lines={tag: line}).corrected, sample)]
    if misfit_m(corrected, geometry) >= misfit_m(sample, geometry):
        return
    if scale < _LEAST_SCALE:
        found.warnings["scale"] = _too_large(scale)
        return
    found.lines[tag] = line
    ends_m = sorted({round(each(offsets_m[walk.counts > 0]), 1) for each in (min, max)})
    offset = " to ".join(f"{each:+.1f}" for each in ends_m)
    found.notes["calibration", tag] = (
        f"The ranges{f' of {tag}' if tag else ''} read {scale:.2f} x the distance "
        f"{offset} m, and are corrected for that, as it helps held-out scans."
    ) + _STRETCHED * (scale > _USUAL_SCALE)


def _calibrated(
    reading: Reading, scale: float, offsets_m: dict[str, float], least_m: float
) -> Reading:
    anchor, time_s, read_m, sigma_m, rssi_dbm = reading
    range_m = (read_m - offsets_m.get(anchor, 0)) / scale
    sigma_m *= (max(range_m, 0) + _SIGMA_FROM_M) / (max(read_m, 0) + _SIGMA_FROM_M)
    return Reading(anchor, time_s, range_m, max(sigma_m, least_m), rssi_dbm)
