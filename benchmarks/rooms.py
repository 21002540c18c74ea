"""Rooms: on UCI's real scans, and in the simulated flat with drawn and with learned rooms.

    python benchmarks/rooms.py

It goes through `fit` and `locate`, as the commands do. The settings were chosen on the seeds
below 100, and the figures come from others.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from ftmkit import datasets, walk
from ftmkit.anchors import Position
from ftmkit.data.messages import PositionRow
from ftmkit.data.table import Cells, Session
from ftmkit.positioning.fit import fit
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.live import Tags
from ftmkit.positioning.locate import locate
from ftmkit.simulation import SESSION_S

SEEDS = range(100, 112)
IN_TIME_S = 5
_BLOCKS = 5
_STAY_S = (20, 180)
_DOORS = {  # a place on each side of the door from the living room
    "living": [],
    "kitchen": [(3.15, 4.5), (3.15, 5.5)],
    "bath": [(5.65, 4.5), (5.65, 5.5)],
    "study": [(6.5, 2.65), (7.5, 2.65)],
    "bedroom": [(6.5, 4.25), (7.5, 4.25)],
}


class Figures(NamedTuple):
    right: float  # the share of all positions, with those just after a door
    settled: float  # the same, without those within IN_TIME_S of an entry
    in_time: float  # the share of entries whose room was given within IN_TIME_S
    median_delay_s: float
    false_changes: float  # in ten minutes, to a room that the tag was not in within IN_TIME_S


def uci_wrong(rows: Sequence[Session], timed: bool) -> float:
    """The share in a wrong room, with each room's scans held out in consecutive blocks."""
    if timed:  # the set has no times, so its scans are taken to be a second apart
        rows = [row | {"time_s": int(row["scan"])} for row in rows]
    rooms = [[*each] for _, each in groupby(rows, lambda row: row["room"])]
    blocks = [(_BLOCKS * n // len(room), row) for room in rooms for n, row in enumerate(room)]
    wrong = []
    for held_out in range(_BLOCKS):
        site = fit([row for block, row in blocks if block != held_out]).site
        test = [row for block, row in blocks if block == held_out]
        if timed:  # with no pause between the rooms, so that each change costs its delay
            test = [row | {"time_s": n // len(site.macs)} for n, row in enumerate(test)]
        wrong += [row["est_room"] != row["room"] for row in locate(test, site)]
    return float(np.mean(wrong))


def routine(seed: int) -> Iterator[Position]:
    """Someone who stays at a spot for a while, and then walks to one in another room."""
    random = np.random.default_rng(seed)
    room = walk.ROOMS[0]
    at = walk.spot_in(room, random)
    while True:
        yield from [at] * round(random.uniform(*_STAY_S) / SESSION_S)
        others = [each for each in walk.ROOMS if each != room]
        left, room = room, others[random.integers(len(others))]
        way = [at, *_DOORS[left.name][::-1], *_DOORS[room.name], at := walk.spot_in(room, random)]
        for start, end in pairwise(way):
            yield from walk.steps(start, end)


def survey(seed: int, each_s: float = 120) -> list[Session]:
    """What `collect --room` records: a stroll in each room, with no coordinates."""
    count = round(each_s / SESSION_S)
    places = [at for room in walk.ROOMS for at in islice(walk.stroll(room, seed), count)]
    return without_coordinates([*walk.sessions_at(places, seed)])


def without_coordinates(rows: list[Session]) -> list[Session]:
    for row in rows:
        del row["x_m"], row["y_m"], row["true_m"]
    return rows


def sessions(way: str, seed: int, minutes: float) -> list[Session]:
    rows = walk.walk(seed) if way == "route" else walk.sessions_at(routine(seed), seed)
    return [*islice(rows, round(60 * minutes / SESSION_S))]


def figures_of(runs: Sequence[tuple[list[Session], list[PositionRow]]]) -> Figures:
    """Of each run's sessions, and the positions that they gave."""
    right, settled, delays_s, false, total_s = [], [], [], 0, 0.0
    for rows, positions in runs:
        (true_s, truths), (times_s, found) = _series(rows, "room"), _series(positions, "est_room")
        is_right = np.array([row["est_room"] == row["room"] for row in positions])
        since_s = times_s[:, None] - true_s[_changes(truths)]
        right += [*is_right]
        settled += [*is_right[~((since_s >= 0) & (since_s < IN_TIME_S)).any(axis=1)]]
        total_s += np.ptp(true_s)
        for start, end in pairwise(_changes(truths)):
            if true_s[end] - true_s[start] >= IN_TIME_S:  # it did not just pass through
                during = (true_s[start] <= times_s) & (times_s < true_s[end])
                hits_s = times_s[during & (found == truths[start])]
                delays_s.append(min(hits_s, default=np.inf) - true_s[start])
        for change in _changes(found):
            false += found[change] not in truths[abs(true_s - times_s[change]) <= IN_TIME_S]
    in_time = np.mean(np.array(delays_s) <= IN_TIME_S)
    shares = np.mean(right), np.mean(settled), in_time
    return Figures(*map(float, (*shares, np.median(delays_s), 600 * false / total_s)))


def _series(rows: Sequence[Cells], column: str) -> tuple[np.ndarray, np.ndarray]:
    return np.array([row["time_s"] for row in rows]), np.array([row[column] for row in rows])


def _changes(rooms: np.ndarray) -> np.ndarray:
    return np.flatnonzero(rooms[1:] != rooms[:-1]) + 1


def drawn(rows: list[Session]) -> list[PositionRow]:
    return locate(rows, Geometry(walk.ANCHORS), track=True, rooms=walk.ROOMS)


def drawn_live(rows: list[Session]) -> list[PositionRow]:
    """Live, each session gives a position, and not only each sweep."""
    tags = Tags(Geometry(walk.ANCHORS), rooms=walk.ROOMS)
    return [position for row in rows for position in tags.add(row, row["time_s"])]


def main() -> None:
    rows = datasets.rows_of("uci-rooms")
    for timed in (False, True):
        print(
            f"uci-rooms, {'with' if timed else 'without'} times: {uci_wrong(rows, timed):.2%} wrong"
        )
    print(
        "\n| Rooms | Way | Right | Settled | Within 5 s | Median delay, s "
        "| False changes in 10 min |"
    )
    print("|---|---|---|---|---|---|---|")
    sites = [fit(survey(seed + 1000)).site for seed in SEEDS]
    for way, minutes in (("routine", 30), ("route", 10)):
        tests = [sessions(way, seed, minutes) for seed in SEEDS]
        found = {"drawn": [*map(drawn, tests)], "learned": [*map(locate, tests, sites)]}
        found["drawn, live"] = [*map(drawn_live, tests)]
        for name, runs in found.items():
            right, settled, in_time, delay_s, false = figures_of([*zip(tests, runs, strict=True)])
            shares = f"{right:.1%} | {settled:.1%} | {in_time:.0%}"
            print(f"| {name} | {way} | {shares} | {delay_s:.1f} | {false:.2f} |")


if __name__ == "__main__":
    main()
