"""Scans as arrays of fingerprints, and a survey: those whose positions are known."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..anchors import AXES, Position
from ..data.identity import by_mac, mac_of
from ..data.scans import Scan, scans_of
from ..data.table import MAX_DISTANCE_M, Session, is_synthetic
from ..errors import UserError, log
from ..learning import Floats, Ints
from ..learning.folds import grouped_folds
from ..ranging.plausibility import require_pairs
from ..text import counted, some
from .readings import as_named, measured, no_common_anchors

Kind = Literal["range_m", "rssi_dbm"]

INPUTS: dict[str, tuple[Kind, ...]] = {
    "both": ("range_m", "rssi_dbm"),
    "ranges": ("range_m",),
    "rssi": ("rssi_dbm",),
}
KINDS = {"range_m": "ranges", "rssi_dbm": "RSSI"}
MAX_ANCHORS = 64
MIN_PLACES = 4
PLACE_M = 0.25  # scans in one square of this side are from one place
BLOCKS = 100  # a dense survey is held out in larger squares, as neighbours are near copies too
_TEST_SCANS = 1000  # of each fold
_THINNEST_M = 0.1
_AREA_M = 2  # the side of the squares over which anchors are spread
_LEVELS_M = 0.5  # a survey whose heights differ by less is flat


class FewPlaces(UserError):
    """A survey has too few places with coordinates to learn positions from."""


class Channel(NamedTuple):
    anchor: str
    kind: Kind


@dataclass(frozen=True)
class Survey:
    channels: list[Channel]
    anchors: dict[str, Position]  # those whose positions the user gave, named as in `channels`
    values: Floats  # a row for each scan and a column for each channel, NaN where unheard
    positions: Floats  # x and y, and z if the heights differ

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: NDArray[Any] | slice) -> "Survey":
        return replace(self, values=self.values[which], positions=self.positions[which])

    def joined(self, other: "Survey") -> "Survey":
        values = np.vstack([self.values, other.values])
        return replace(self, values=values, positions=np.vstack([self.positions, other.positions]))

    def places(self, most: int | None = None) -> Ints:
        """A number for each scan's place. Places are made larger until there are `most`."""
        from scipy.sparse.csgraph import connected_components  # which `monitor` can do without
        from scipy.spatial import KDTree

        side_m = PLACE_M
        while True:
            cells = np.floor(self.positions / side_m + 0.5 + 1e-6)
            numbers = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
            if most is None or numbers.max() < most:
                break
            side_m *= 1.2
        # A measured truth jitters, so one stop can lie across a square's edge.
        tree = KDTree(means_by(numbers, self.positions))
        near = tree.sparse_distance_matrix(tree, 0.55 * PLACE_M, output_type="coo_matrix")
        return np.asarray(connected_components(near, directed=False)[1][numbers], np.int64)

    def folds(self, seed: int) -> Iterator[tuple["Survey", "Survey"]]:
        """Cross-validation by place: each training set, and a shuffled sample of the rest."""
        random = np.random.default_rng(seed)
        for test in grouped_folds(self.places(most=BLOCKS), random):
            yield self[~test], self[random.permutation(np.flatnonzero(test))[:_TEST_SCANS]]

    def means(self, places: Ints) -> "Survey":
        """One fingerprint for each place, from the scans that heard each channel."""
        return replace(
            self, values=means_by(places, self.values), positions=means_by(places, self.positions)
        )


def means_by(groups: Ints, values: Floats) -> Floats:
    """The mean of each column in each group, ignoring NaN."""
    known = ~np.isnan(values)
    sums = np.transpose([np.bincount(groups, each) for each in np.where(known, values, 0).T])
    counts = np.transpose([np.bincount(groups, each) for each in known.T])
    return np.asarray(sums / np.where(counts, counts, np.nan))


def fingerprints(scans: Sequence[Scan], channels: Sequence[Channel]) -> Floats:
    """A row for each scan. Several sessions with one anchor are averaged."""
    numbers = {mac: n for n, mac in enumerate({mac_of(each.anchor): 0 for each in channels})}
    found = [
        (row * len(numbers) + numbers[reading.anchor], reading.range_m, reading.rssi_dbm)
        for row, scan in enumerate(scans)
        for reading in scan.readings
        if reading.anchor in numbers
    ]
    table = np.array([*found, (len(scans) * len(numbers), np.nan, np.nan)])
    means = means_by(table[:, 0].astype(np.int64), table[:, 1:])[:-1]
    columns = [2 * numbers[mac_of(anchor)] + (kind == "rssi_dbm") for anchor, kind in channels]
    return means.reshape(len(scans), 2 * len(numbers))[:, columns]


def survey_of(
    rows: Sequence[Session],
    anchors: Mapping[str, Position] | None = None,
    inputs: str = "both",
    most: int = MAX_ANCHORS,
) -> Survey:
    """The real scans that have a position, with at most `most` anchors."""
    kinds, macs = kinds_in(inputs), by_mac(anchors or ())
    rows = [as_named(row, macs) for row in rows]
    scans = [s for s in scans_of(rows, measured, singly=True) if not is_synthetic(s.labels)]
    placed = [scan for scan in scans if "x_m" in scan.labels and "y_m" in scan.labels]
    if not placed:
        raise UserError(
            "A survey needs real scans with the tag's position in x_m and y_m, and the data have "
            "none. `ftmkit collect --points POINTS.csv` makes one. For rooms alone, `locate fit` "
            "takes the table of `ftmkit collect --room NAME`."
        )
    if unplaced := len(scans) - len(placed):
        log.warning("Left out %s without x_m and y_m.", counted(unplaced, "scan"))
    spelt = dict.fromkeys(row["anchor"] for row in rows if "anchor" in row)
    names = by_mac(spelt) | macs
    placed = _merged(_with_heights(placed))
    channels = channels_of(placed, names, kinds, most)
    known = {name: at for name, at in (anchors or {}).items() if name in dict(channels)}
    survey = Survey(channels, known, fingerprints(placed, channels), _positions(placed))
    survey = survey[np.flatnonzero(~np.isnan(survey.values).all(axis=1))]
    if unheard := len(placed) - len(survey):
        log.warning("Left out %s that heard no anchor in use.", counted(unheard, "scan"))
    if anchors and not known:
        raise UserError(no_common_anchors([*dict(channels)], [*anchors]))
    if anchors and (unlisted := [name for name in dict(channels) if name not in known]):
        log.warning("The anchors file lacks %s: the survey places them.", some(unlisted))
    points = [*survey.positions[:, :2], *(at[:2] for at in known.values())]
    if (span_m := np.ptp(points, axis=0).max()) > MAX_DISTANCE_M:
        raise UserError(
            f"The survey and its anchors span {span_m:,.0f} m, of at most {MAX_DISTANCE_M:,}. "
            "Give x_m and y_m in metres, from one origin."
        )
    _require_possible(survey)
    if (places := survey.places().max() + 1) < MIN_PLACES:
        raise FewPlaces(
            f"The survey has {counted(places, 'place')}, and needs {MIN_PLACES} that are "
            f"{PLACE_M} m apart. Are x_m and y_m in metres?"
        )
    if np.linalg.eigvalsh(np.cov(survey.positions[:, :2].T))[0] < _THINNEST_M**2:
        log.warning("The survey lies along one line, and so will every position.")
    return survey


def kinds_in(inputs: str) -> tuple[Kind, ...]:
    if inputs not in INPUTS:
        raise UserError(f"There are no inputs {inputs!r}. Choose from: {', '.join(INPUTS)}.")
    return INPUTS[inputs]


def _require_possible(survey: Survey) -> None:
    """Check each range against the true distance, or a lower bound if the anchor is unlisted."""
    pairs = []
    for (anchor, kind), read_m in zip(survey.channels, survey.values.T, strict=True):
        if kind == "range_m" and (read_m > 0).any():
            heard = np.flatnonzero(read_m > 0)
            nearest = heard[np.argsort(read_m[heard])[len(heard) // 20]]  # skips outliers
            at = survey.anchors.get(anchor, survey.positions[nearest])[:2]
            true_m = np.linalg.norm(survey.positions[:, :2] - at, axis=1)
            if anchor not in survey.anchors:  # it is within its shortest range of that scan
                true_m = np.maximum(true_m - read_m[nearest], read_m / 2)
            pairs.append((read_m, true_m))
    if pairs:
        read_m, true_m = np.hstack(pairs)
        require_pairs(read_m, true_m, "x_m or y_m")


def covering(heard: Floats, most: int) -> list[int]:
    """Greedily choose anchors that cover all places. `heard` is place by anchor, from 0 to 1."""
    kept: list[int] = []
    counts = np.zeros(len(heard))
    while len(kept) < min(most, heard.shape[1]):
        gains = (1 + counts) ** -2 @ heard
        gains[kept] = -1
        kept.append(int(gains.argmax()))
        counts += heard[:, kept[-1]]
    return kept


def _with_heights(scans: list[Scan]) -> list[Scan]:
    """Where heights differ, drop the scans without one: they could be from any floor."""
    known = [scan for scan in scans if "z_m" in scan.labels]
    if not known or np.ptp([scan.labels["z_m"] for scan in known]) < _LEVELS_M:
        return scans
    if lacking := len(scans) - len(known):
        log.warning("Left out %s without z_m.", counted(lacking, "scan"))
    return known


def _merged(scans: list[Scan]) -> list[Scan]:
    """Of rows with no `scan`, the nth of each anchor at one place make the nth scan there."""
    merged: dict[Hashable, Scan] = {}
    counts: Counter[Hashable] = Counter()
    for scan in scans:
        if "scan" in scan.labels:
            merged[len(merged)] = scan
        elif scan.readings:
            place = _cell(scan, PLACE_M)
            counts[key := (place, scan.readings[0].anchor)] += 1
            merged.setdefault((place, counts[key]), Scan(scan.labels)).readings += scan.readings
    return [*merged.values()]


def _cell(scan: Scan, side_m: float) -> tuple[int, ...]:
    return tuple(round(scan.labels.get(axis, 0) / side_m) for axis in AXES)


def channels_of(
    scans: list[Scan], names: dict[str, str], kinds: Sequence[Kind], most: int
) -> list[Channel]:
    counts = Counter(
        Channel(names[reading.anchor], kind)
        for scan in scans
        for reading in scan.readings
        for kind in kinds
        if (value := getattr(reading, kind)) == value
    )
    heard = [channel for channel, count in counts.most_common() if count >= MIN_PLACES]
    if not heard:
        wanted = " or ".join({"range_m": "dist_est_m"}.get(kind, kind) for kind in kinds)
        raise UserError(f"A survey needs the columns anchor and {wanted}, which the data lack.")
    anchors = [*dict.fromkeys(channel.anchor for channel in heard)]
    if anchors[most:]:
        log.warning("Using %d of the %d anchors, spread over the site.", most, len(anchors))
        columns = {mac_of(anchor): number for number, anchor in enumerate(anchors)}
        cells = [(*_cell(scan, _AREA_M), scan.labels.get("room", "")) for scan in scans]
        numbers = {cell: number for number, cell in enumerate(sorted({*cells}))}
        areas = np.array([numbers[cell] for cell in cells])
        sessions = np.zeros((areas.max() + 1, len(anchors) + 1))
        for area, scan in zip(areas, scans, strict=True):
            sessions[area, [columns.get(each.anchor, -1) for each in scan.readings]] += 1
        shares = sessions[:, :-1] / np.bincount(areas)[:, None]
        anchors = [anchors[column] for column in covering(shares, most)]
    return sorted(channel for channel in heard if channel.anchor in anchors)


def _positions(scans: list[Scan]) -> Floats:
    positions = np.array([[s.labels.get(axis, np.nan) for axis in AXES] for s in scans], float)
    return positions if np.ptp(positions[:, 2]) >= _LEVELS_M else positions[:, :2]
