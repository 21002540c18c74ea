"""The figures of docs/measurements.md: `make bench DATA=... ONLY=positioning`."""

import logging
import math
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from ftmkit import simulation
from ftmkit.anchors import Position
from ftmkit.data.table import Cells, Session, write_table
from ftmkit.datasets import anchors_of, rows_of
from ftmkit.positioning.fit import fit
from ftmkit.positioning.fixes import UNFAMILIAR
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmkit.positioning.neighbours import COUNTS
from ftmkit.positioning.survey import survey_of
from ftmkit.readers import read
from ftmkit.report.positions import Located

METHODS = ("neighbours", "map", "cascade", "auto")
ROOMS = ("lecture", "office", "corridor")

Anchors = dict[str, Position]
Split = tuple[list[Session], list[Session]]


def label(row: Cells, column: str) -> str | None:
    """A column of a data set's own, such as `part`."""
    return row.get(column)


def published(rows: list[Session], run: str = "") -> Split:
    own = [row for row in rows if row["run"].startswith(run)]
    train, test = ([r for r in own if label(r, "part") == part] for part in ("train", "test"))
    return train, test


def point_folds(rows: list[Session]) -> Iterator[Split]:
    """Five folds of the points, each point as one scan of its mean RSSI."""
    readings = defaultdict(list)
    for row in rows:
        readings[row["x_m"], row["y_m"], row["anchor"]].append(row["rssi_dbm"])
    points = {at: number for number, at in enumerate(dict.fromkeys(key[:2] for key in readings))}
    means: list[Session] = [
        {
            "scan": points[x_m, y_m],
            "x_m": x_m,
            "y_m": y_m,
            "anchor": anchor,
            "rssi_dbm": fmean(each),
        }
        for (x_m, y_m, anchor), each in readings.items()
    ]
    folds = np.random.default_rng(0).permutation(len(points)) % 5
    for fold in range(5):
        yield (
            [row for row in means if folds[int(row["scan"])] != fold],
            [row for row in means if folds[int(row["scan"])] == fold],
        )


def surveyed(splits: list[Split], anchors: Anchors, method: str, track: bool = False) -> Located:
    sites = [fit(train, anchors, method).site for train, _ in splits]
    found = [locate(test, site, track) for site, (_, test) in zip(sites, splits, strict=True)]
    return Located.of_rows([row for each in found for row in each])


def cell(located: Located) -> str:
    return "{mean_m:.3f} ({coverage:.0%})".format(**located.figures())


def with_a_survey(data: Path) -> None:
    feng, flat, triangle = "rtt-feng-3rooms", "flat-ble", "esp32-rssi-triangle"
    rows = rows_of(feng, data)
    tests = {room: (feng, [published(rows, room)]) for room in ROOMS}
    tests["flat"] = flat, [published(rows_of(flat, data))]
    tests["triangle"] = triangle, [*point_folds(rows_of(triangle, data))]
    print(f"| | {' | '.join(METHODS)} | auto, no anchors file |\n|---|---|---|---|---|---|")
    for title, (name, splits) in tests.items():
        cells = [cell(surveyed(splits, anchors_of(name, data), method)) for method in METHODS]
        print(f"| {title} | {' | '.join(cells)} | {cell(surveyed(splits, {}, 'auto'))} |")
    print(
        f"\nFlat, tracked: {cell(surveyed(tests['flat'][1], anchors_of(flat, data), 'auto', True))}"
    )


class Half(NamedTuple):
    title: str
    anchors: Anchors
    inputs: str
    surveyed: list[Session]
    inside: list[Session]  # the published test scans of the surveyed half
    beyond: list[Session]  # the survey's other half


def halves(rows: list[Session], run: str, anchors: Anchors, inputs: str = "both") -> Iterator[Half]:
    """Each half of a survey, cut at its median. A corridor is cut only across."""
    train, test = published(rows, run)
    sides = [("x_m", "left", True), ("x_m", "right", False)]
    sides += [("y_m", "front", True), ("y_m", "back", False)] * (run != "corridor")
    for axis, side, is_low in sides:
        cut_m = median(_along(row, axis) for row in train)
        surveyed, inside, beyond = (
            [row for row in each if (_along(row, axis) <= cut_m) == low]
            for each, low in ((train, is_low), (test, is_low), (train, not is_low))
        )
        yield Half(side, anchors, inputs, surveyed, inside, beyond)


def _along(row: Cells, axis: str) -> float:
    return float(row[axis])


def half_surveys(data: Path) -> Iterator[tuple[str, Half]]:
    rows, anchors = rows_of("rtt-feng-3rooms", data), anchors_of("rtt-feng-3rooms", data)
    for room in ROOMS:
        yield from ((room, half) for half in halves(rows, room, anchors))
    yield from (("office, RSSI", half) for half in halves(rows, "office", anchors, "rssi"))
    rows, anchors = rows_of("flat-ble", data), anchors_of("flat-ble", data)
    yield from (("flat", half) for half in halves(rows, "", anchors))


def flagged(found: Sequence[Cells]) -> float:
    return fmean(row.get("flag") == UNFAMILIAR for row in found)


def honest(found: Sequence[Cells]) -> float:
    """The share of positions that are flagged as unfamiliar, or have the truth in their radius."""
    return fmean(
        row.get("flag") == UNFAMILIAR or row["error_m"] <= row["uncertainty_m"]
        for row in found
        if "error_m" in row
    )


def beyond_a_survey(data: Path) -> None:
    print("\nFlagged or covered beyond a half survey; flagged inside it; median uncertainty there")
    print("\n| | Half | cascade | auto |\n|---|---|---|---|")
    for title, half in half_surveys(data):
        cells = []
        for method in ("cascade", "auto"):
            site = fit(half.surveyed, half.anchors, method, half.inputs).site
            inside, beyond = locate(half.inside, site), locate(half.beyond, site)
            radius_m = median(row["uncertainty_m"] for row in inside if "uncertainty_m" in row)
            cells.append(f"{honest(beyond):.0%}; {flagged(inside):.0%}; {radius_m:.2f}")
        print(f"| {title} | {half.title} | {' | '.join(cells)} |", flush=True)


def sparse_site(seed: int, places: int) -> list[Session]:
    """Simulated RSSI on a floor of 150 by 30 m, where a scan hears about a fifth of 30 anchors."""
    anchors = np.random.default_rng(0).uniform(0, (150, 30), (30, 2))
    random = np.random.default_rng(seed)
    at = random.uniform(0, (150, 30), (places, 2))
    dbm = random.normal(-40 - 35 * np.log10(np.linalg.norm(at[:, None] - anchors, axis=2) + 1), 4)
    heard = np.argwhere((dbm > -88) & (random.random(dbm.shape) > 0.1)).tolist()
    return [
        {"scan": i, "x_m": at[i, 0], "y_m": at[i, 1], "anchor": f"ap{n}", "rssi_dbm": dbm[i, n]}
        for i, n in heard
    ]


def textbook_error_m(train: list[Session], test: list[Session]) -> float:
    """Of k-nearest neighbours with -100 dBm for an unheard anchor, at the test's best k."""
    known, asked = survey_of(train), survey_of(test)
    assert known.channels == asked.channels
    inputs, queries = (np.nan_to_num(each.values, nan=-100) for each in (known, asked))
    models = [KNeighborsRegressor(k, weights="distance") for k in COUNTS]
    found = np.array([model.fit(inputs, known.positions).predict(queries) for model in models])
    return float(np.linalg.norm(found - asked.positions, axis=2).mean(axis=1).min())


def on_a_large_site() -> None:
    train, test = sparse_site(1, 150), sparse_site(2, 300)
    ours, textbook = surveyed([(train, test)], {}, "neighbours"), textbook_error_m(train, test)
    print(f"\nA large site: neighbours {cell(ours)}, the textbook's {textbook:.3f}")


def with_none(data: Path) -> None:
    rows, anchors = rows_of("rtt-feng-3rooms", data), anchors_of("rtt-feng-3rooms", data)
    print("\n| | Mean | Ambiguous |\n|---|---|---|")
    for room in ROOMS:
        found = locate(published(rows, room)[1], Geometry(anchors))
        print(
            f"| {room} | {cell(Located.of_rows(found))} | {fmean('flag' in r for r in found):.0%} |"
        )


def from_esp32_ranges(data: Path) -> None:
    walk = [row for row in rows_of("carleton", data) if label(row, "part") == "walk"]
    geometry = Geometry(anchors_of("carleton", data))
    print(f"| Carleton's walk | {cell(Located.of_rows(locate(walk, geometry)))} | |")
    hall = read([data / "prepared" / "uvic-c3.csv"])
    splits = [
        (
            [r for r in hall if label(r, "place") != place],
            [r for r in hall if label(r, "place") == place],
        )
        for place in {label(row, "place"): 0 for row in hall}
    ]
    print(f"\nUVic's hall, surveyed, each place held out: {cell(surveyed(splits, {}, 'auto'))}")


def large_survey(anchors: int, frames: bool) -> Iterator[Cells]:
    """20,000 simulated scans at 1,000 places."""
    random = np.random.default_rng(0)
    side_m = 8 * math.sqrt(anchors)
    where = random.uniform(0, side_m, (anchors, 2)).tolist()
    for number, (x_m, y_m) in enumerate(random.uniform(0, side_m, (1000, 2)).round(2).tolist()):
        for anchor, at in enumerate(where):
            session = simulation.RadioPath(math.dist(at, (x_m, y_m)), random).session(32)
            kept = [*session] if frames else ["status", "dist_est_m", "rssi_dbm"]
            row = {name: value for name, value in session.items() if name in kept}
            for scan in range(20 * number, 20 * number + 20):
                yield row | {"scan": scan, "anchor": f"n{anchor}", "x_m": x_m, "y_m": y_m}


def speed() -> None:
    print("\n| Anchors | Frames | Seconds | Peak memory, MB |\n|---|---|---|---|")
    for anchors, frames in ((6, False), (6, True), (32, False)):
        with TemporaryDirectory() as name:
            rows = sorted(large_survey(anchors, frames), key=lambda row: row["scan"])
            write_table(rows, table := Path(name, "survey.csv"))
            del rows
            command = ["-m", "ftmkit", "locate", "fit", str(table), "-o", f"{name}/site.json"]
            start_s = time.monotonic()
            process = subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("The fit failed.")
            seconds = time.monotonic() - start_s
            print(f"| {anchors} | {32 * frames} | {seconds:.0f} | {usage.ru_maxrss >> 10} |")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    speed()
    with_a_survey(Path(sys.argv[1]))
    beyond_a_survey(Path(sys.argv[1]))
    on_a_large_site()
    with_none(Path(sys.argv[1]))
    from_esp32_ranges(Path(sys.argv[1]))
