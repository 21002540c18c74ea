"""Anchors, calibration and mistakes from unlabelled scans: python benchmarks/self_survey.py DATA"""

import logging
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from pathlib import Path
from statistics import fmean

import numpy as np

from ftmkit.anchors import Position, read_anchors
from ftmkit.data.table import Session
from ftmkit.datasets import anchors_of, rows_of
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import checked_scans, locate
from ftmkit.positioning.mistakes import Move, Swap, check
from ftmkit.positioning.self_survey import SelfSurvey, self_survey
from ftmkit.positioning.unlabelled.layout import aligned
from ftmkit.positioning.unlabelled.walk import Walk
from ftmkit.readers import read
from positioning import label

Anchors = Mapping[str, Position]
Set = tuple[str, list[Session], Anchors]


def sets_of(rows: Sequence[Session], anchors: Anchors, *columns: str) -> Iterator[Set]:
    """The rows by their values in `columns`, each with the anchors that they hear."""
    groups: dict[str, list[Session]] = {}
    for row in rows:
        groups.setdefault(" ".join(str(label(row, name)) for name in columns), []).append(row)
    for title, group in groups.items():
        heard = {row["anchor"] for row in group}
        yield title, group, {name: at for name, at in anchors.items() if name in heard}


def real_sets(data: Path) -> Iterator[Set]:
    for name, columns in (("rtt-feng-3rooms", ["run", "part"]), ("intel-office", ["run"])):
        yield from sets_of(rows_of(name, data), anchors_of(name, data), *columns)
    for name in ("carleton-walk", "uvic-c3", "fusic"):
        table, anchors = (data / "prepared" / f"{name}{end}.csv" for end in ("", "-anchors"))
        for run, rows, heard in sets_of(
            read([table]), read_anchors(anchors), *["run"] * (name == "fusic")
        ):
            yield f"{name} {run}".strip(), rows, heard


def laid_over(found: SelfSurvey, anchors: Anchors) -> dict[str, Position]:
    """After the best rotation, mirror and shift."""
    places = np.array([*found.anchors.values()])
    true = np.array([anchors[name][:2] for name in found.anchors])
    return dict(zip(found.anchors, map(tuple, aligned(places, places, true).tolist()), strict=True))


def errors_m(found: Anchors, anchors: Anchors) -> list[float]:
    return [float(np.linalg.norm(np.subtract(at, anchors[n][:2]))) for n, at in found.items()]


def mean_error_m(rows: Sequence[Session], geometry: Geometry, track: bool = False) -> float:
    return fmean(row["error_m"] for row in locate(rows, geometry, track) if "error_m" in row)


def named(rows: Sequence[Session], anchors: Anchors, turns: int) -> tuple[list[bool], list[bool]]:
    """Whether it, and nothing else, is named: each swap, and each move of 4 m in `turns` ways."""
    geometry = Geometry(anchors)
    walk, swaps, moves = Walk.among(checked_scans(rows, geometry), geometry), [], []
    for pair in combinations(range(len(anchors)), 2):
        places = geometry.plan
        places[[*pair]] = places[[*pair[::-1]]]
        found = check(walk, places).mistakes
        swaps.append([isinstance(each, Swap) and pair in each.cycles for each in found] == [True])
    for anchor, angle in product(range(len(anchors)), np.arange(turns) * 2 * np.pi / turns):
        places = geometry.plan
        places[anchor] += 4 * np.cos(angle), 4 * np.sin(angle)
        found = check(walk, places).mistakes
        moves.append([isinstance(each, Move) and each.anchor == anchor for each in found] == [True])
    return swaps, moves


def main(data: Path) -> None:
    print("| | Anchors | Inside | Unsure | Seconds | From them | As read | Calibrated | Tracked |")
    for title, rows, anchors in real_sets(data):
        start_s, found = time.monotonic(), self_survey(rows)
        seconds, placed = time.monotonic() - start_s, laid_over(found, anchors)
        misses_m = errors_m(placed, anchors)
        inside = np.sum(np.array(misses_m) <= [*found.uncertainties_m.values()])
        cells = [f"{fmean(misses_m):.2f}", f"{inside} of {len(placed)}", len(found.unsure)]
        geometries = Geometry(placed), Geometry(anchors, calibrates=False), Geometry(anchors)
        cells += [f"{seconds:.1f}", *(f"{mean_error_m(rows, each):.2f}" for each in geometries)]
        if "time_s" in rows[0]:
            cells.append(" to ".join(f"{mean_error_m(rows, g, True):.2f}" for g in geometries[1:]))
        print("", title, *cells, "", sep=" | ", flush=True)
    for title, rows, anchors in real_sets(data):
        if title.startswith(("lecture", "office", "carleton")):
            swaps, moves = named(rows, anchors, 8)
            print(
                f"{title}: {sum(swaps)} of {len(swaps)} swaps, {sum(moves)} of {len(moves)} moves"
            )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(Path(sys.argv[1]))
