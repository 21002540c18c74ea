"""From scans with a `room` to learned rooms. Each choice is made on held-out blocks of scans."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..data.identity import by_mac
from ..data.scans import Scan, scans_of
from ..data.table import Session, is_synthetic
from ..errors import UserError, log
from ..learning import Floats, Ints
from ..rooms import AWAY, checked_name
from ..text import counted, some
from .readings import as_named, measured
from .room_learned import MAX_ROOMS, LearnedRooms, Matches, chances_of, matches
from .survey import MAX_ANCHORS, Channel, Kind, channels_of, fingerprints, kinds_in

BLOCKS = 5  # of consecutive scans in each room. Neighbours in time are near copies

# The optimum is broad, and on a short survey a finer grid would only follow the noise.
_BANDWIDTHS: dict[Kind, tuple[float, ...]] = {
    "range_m": (0.4, 0.7, 1.3, 2.5),
    "rssi_dbm": (2.5, 5, 12),
}
_TEMPERATURES = (0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 3, 5, 8)
_MOST_KEPT, _MOST_IN_ALL = 500, 4000  # fingerprints of a room, and of a site
_MOST_TESTED = 2000  # scans
_FAMILIAR_SHARE, _NOVELTY_MARGIN, _LEAST_NOVELTY = 0.995, 1.5, 1.0


class FittedRooms(NamedTuple):
    rooms: LearnedRooms
    held_out: list[tuple[str, str]]  # each scan's true room, and the one that it was given


def fit_rooms(
    rows: Sequence[Session], inputs: str = "both", known: Iterable[str] = ()
) -> FittedRooms:
    """Learn the rooms that `rows` name. `known` are the anchors' names in the anchors file."""
    macs = by_mac(known)
    rows = [as_named(row, macs) for row in rows]
    by_room = _scans_by_room(rows)
    names = by_mac({row["anchor"]: 0 for row in rows if "anchor" in row}) | macs
    scans = [scan for each in by_room.values() for scan in each]
    channels = channels_of(scans, names, kinds_in(inputs), MAX_ANCHORS)
    tables = _tables(by_room, channels)
    bandwidths, temperature, found, truths = _chosen([*tables.values()], channels)
    most_novelty = max(
        _NOVELTY_MARGIN * np.quantile(found.novelty, _FAMILIAR_SHARE), _LEAST_NOVELTY
    )
    given, rooms = chances_of(found, temperature, most_novelty).argmax(axis=1), [*tables, AWAY]
    held_out = [(rooms[a], rooms[b]) for a, b in zip(truths, given, strict=True)]
    learned = LearnedRooms(
        scans=sum(map(len, tables.values())),
        held_out_wrong=round(sum(a != b for a, b in held_out) / len(held_out), 4),
        channels=channels,
        bandwidths=bandwidths,
        temperature=temperature,
        most_novelty=round(most_novelty, 3),
        fingerprints={name: _stored(_kept(table, len(tables))) for name, table in tables.items()},
    )
    return FittedRooms(learned, held_out)


def _scans_by_room(rows: Sequence[Session]) -> dict[str, list[Scan]]:
    scans = [scan for scan in scans_of(rows, measured) if not is_synthetic(scan.labels)]
    by_room = defaultdict(list)
    for scan in scans:
        if "room" in scan.labels:
            by_room[checked_name(scan.labels["room"], "In the column room")].append(scan)
    if sum(map(len, by_room.values())) < BLOCKS:
        raise UserError(f"A room needs {BLOCKS} scans. `ftmkit collect --room NAME` records them.")
    if len(by_room) > MAX_ROOMS:
        raise UserError(f"The column room names {len(by_room):,} rooms, of at most {MAX_ROOMS}.")
    if len({*map(str.casefold, by_room)}) < len(by_room):
        log.warning("Some rooms' names differ only in case. They are learned as different rooms.")
    if unnamed := len(scans) - sum(map(len, by_room.values())):
        log.warning("The rooms are learned without %s with no room.", counted(unnamed, "scan"))
    return by_room


def _tables(by_room: dict[str, list[Scan]], channels: list[Channel]) -> dict[str, Floats]:
    tables = {name: fingerprints(scans, channels) for name, scans in by_room.items()}
    tables = {name: table[~np.isnan(table).all(axis=1)] for name, table in tables.items()}
    if few := [name for name, table in tables.items() if len(table) < BLOCKS]:
        reason = (
            f"A room needs {BLOCKS} scans that heard an anchor, and these lack them: {some(few)}."
        )
        if len(few) == len(tables):
            raise UserError(f"{reason} `ftmkit collect --room NAME` records them.")
        log.warning("%s They are left out.", reason)
    return {name: table for name, table in tables.items() if name not in few}


def _chosen(
    tables: list[Floats], channels: list[Channel]
) -> tuple[dict[Kind, float], float, Matches, Ints]:
    """The bandwidths and temperature with the least Brier score, and their held-out matches."""
    kinds, trials = sorted({kind for _, kind in channels}), []
    for widths in product(*(_BANDWIDTHS[kind] for kind in kinds)):
        bandwidths = dict(zip(kinds, widths, strict=True))
        found, truths = _held_out(tables, channels, bandwidths)
        for temperature in _TEMPERATURES:
            errors = chances_of(found, temperature, np.inf) - np.eye(len(tables) + 1)[truths]
            trials.append(((errors**2).sum(), (bandwidths, temperature, found, truths)))
    return min(trials, key=lambda trial: trial[0])[1]


def _held_out(
    tables: list[Floats], channels: list[Channel], bandwidths: dict[Kind, float]
) -> tuple[Matches, Ints]:
    parts, truths = [], []
    for block in range(BLOCKS):
        trained, tested = [], []
        for room, table in enumerate(tables):
            is_held_out = BLOCKS * np.arange(len(table)) // len(table) == block
            trained.append(_kept(table[~is_held_out], len(tables)))
            tested.append(_spread(table[is_held_out], _MOST_TESTED // BLOCKS // len(tables)))
            truths += [room] * len(tested[-1])
        parts.append(matches(np.vstack(tested), trained, channels, bandwidths))
    return Matches(*map(np.concatenate, zip(*parts, strict=True))), np.array(truths)


def _kept(table: Floats, rooms: int) -> Floats:
    return _spread(table, min(_MOST_KEPT, _MOST_IN_ALL // rooms))


def _spread(table: Floats, most: int) -> Floats:
    """At most so many rows, evenly spread."""
    rows: Ints = np.linspace(0, len(table) - 1, min(most, len(table))).round().astype(int)
    return table[rows]


def _stored(table: Floats) -> list[list[float | None]]:
    return [[value if value == value else None for value in row] for row in table.round(2).tolist()]
