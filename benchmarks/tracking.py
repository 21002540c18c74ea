"""The tracker on real walks, and what its choice of anchors gains in a simulation."""

import logging
import math
import random
import sys
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import numpy as np

from ftmkit.data.table import Cells, Session
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import locate
from ftmtag.locator_by_geometry import Method
from ftmtag.presets import SWEEP_S
from tables import header, line
from tag_position import real_walks

_CHI_SQUARE = 4.605  # that holds 90% in two dimensions
_DEFAULT_S, _PRECISE_S = SWEEP_S[16] / 4, SWEEP_S[64] / 4


def thinned(rows: list[Session], every_s: float) -> list[Session]:
    """At most a session so often: of each 1.5 s, those whose anchors have waited longest."""
    kept: list[Session] = []
    last_s: dict[str, float] = {}
    for _, group in groupby(rows, lambda row: row["time_s"] // _PRECISE_S):
        latest = {row["anchor"]: row for row in group}
        due = sorted(latest, key=lambda a: last_s.get(a, -math.inf))[: round(_PRECISE_S / every_s)]
        last_s |= {anchor: latest[anchor]["time_s"] for anchor in due}
        kept += sorted(map(latest.__getitem__, due), key=itemgetter("time_s"))
    return kept


def in_ellipse(found: Sequence[Cells]) -> float:
    """The share of positions that have the truth in their 90% ellipse."""

    def square(row: Cells) -> float:
        x, y = row["est_x_m"] - row["x_m"], row["est_y_m"] - row["y_m"]
        xx, yy, xy = row["var_x_m2"], row["var_y_m2"], row["cov_xy_m2"]
        return float((x * x * yy - 2 * x * y * xy + y * y * xx) / (xx * yy - xy * xy))

    return fmean("est_x_m" in row and square(row) <= _CHI_SQUARE for row in found)


def error_m(found: Sequence[Cells]) -> float:
    return fmean(row["error_m"] for row in found if "error_m" in row)


def speeds_m_s(found: Sequence[Cells]) -> tuple[float, float]:
    """The velocity's mean error and the mean speed. The truth is taken over two seconds."""
    names = ("time_s", "x_m", "y_m", "est_vx_m_s", "est_vy_m_s")
    t, *columns = np.array([[row[n] for n in names] for row in found if "est_x_m" in row]).T
    true = np.array([np.interp(t + 1, t, each) - np.interp(t - 1, t, each) for each in columns[:2]])
    return np.hypot(*(true / 2 - columns[2:])).mean(), np.hypot(*true / 2).mean()


def on_real_walks(data: Path) -> None:
    rates = "As recorded", "Uncalibrated", f"Every {_DEFAULT_S} s", f"Every {_PRECISE_S} s"
    header("Walk", *rates, "Velocity's error; speed")
    for title, geometry, rows in real_walks(data):
        assert isinstance(geometry, Geometry)
        as_on_a_tag = Geometry(geometry.anchors, calibrates=False)
        found = [locate(rows, geometry, True)] + [
            locate(each, as_on_a_tag, True)
            for each in (rows, thinned(rows, _DEFAULT_S), thinned(rows, _PRECISE_S))
        ]
        cells = [f"{error_m(each):.2f} ({in_ellipse(each):.0%})" for each in found]
        line(title, *cells, "{:.2f}; {:.2f}".format(*speeds_m_s(found[1])))


def simulated_error_m(count: int, chooses: bool, seed: int) -> float:
    """A walk round an office of 40 by 25 m, where far anchors are more often behind walls."""
    rng = random.Random(seed)
    places = [(rng.uniform(0, 40), rng.uniform(0, 25), 0) for _ in range(count)]
    places_mm = [round(1000 * m) for at in places for m in at]
    site = SimpleNamespace(PLACES_MM=places_mm, SPAN_MM=0, GIVES_HEIGHT=False)
    method, errors_m = Method(site, "walking", False), list[float]()
    anchors = [SimpleNamespace(mac=str(number)) for number in range(count)]
    numbers, sweep = {each.mac: int(each.mac) for each in anchors}, 0
    while len(errors_m) < 1000:
        for anchor in method.chosen(anchors, numbers, sweep := sweep + 1) if chooses else anchors:
            time_s, number = len(errors_m) * _DEFAULT_S, int(anchor.mac)
            at = (20 + 16 * math.cos(time_s / 13), 12 + 9 * math.sin(time_s / 13), 0)
            range_m = math.dist(at, places[number])
            range_m += rng.gauss(0, 0.5) + rng.expovariate(1 / 4) * (rng.random() < range_m / 30)
            method.tracker.add(round(1000 * time_s), number, round(1000 * range_m), 1000)
            method.locate(round(1000 * time_s))
            errors_m.append(math.dist(at[:2], [mm / 1000 for mm in method.tracker.position[1:3]]))
    return fmean(errors_m[count:])


def of_chosen_anchors() -> None:
    header("Anchors", "Each in turn", "The nearest most often")
    for count in (8, 12, 16):
        errors_m = [fmean(simulated_error_m(count, c, s) for s in range(20)) for c in (False, True)]
        line(str(count), *errors_m)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    on_real_walks(Path(sys.argv[1]))
    of_chosen_anchors()
