"""The figures of docs/measurements.md on the filter, calibration and new sites.

Voeth's, UVic's and FUSIC's tables are derived ones, in the folder `prepared` of the data.
"""

import logging
import random
import sys
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from itertools import combinations, permutations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ftmkit import simulation
from ftmkit.data.table import Cells, Session, succeeded
from ftmkit.datasets import rows_of
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.filtering import link_of
from ftmkit.ranging.predict import ESTIMATE_COLUMNS, predict
from ftmkit.ranging.sessions import chip_m
from ftmkit.ranging.train import train
from ftmkit.readers import read
from ftmtag.lines import FILTERED
from tables import header, line, percent

Sets = dict[str, list[Session]]

ESP32_SITES = ("Bike", "Carleton, stops", "Carleton, walk", "Voeth", "UVic")
_CHOICES = 60
_TYPICAL_RSSI: Session = {"rssi_dbm": -60}  # for Carleton's walk, which has none


class Figure(NamedTuple):
    error_m: float
    coverage: float

    def __str__(self) -> str:
        return f"{self.error_m:.2f} ({percent(self.coverage)})"


def real_sets(folder: Path) -> Sets:
    bike, carleton, uji = (rows_of(n, folder) for n in ("esp32s3-bike", "carleton", "android-uji"))
    voeth, uvic, fusic = (
        read([folder / "prepared" / f"{name}.csv"])
        for name in ("voeth-s3-excerpt", "uvic-c3", "fusic")
    )
    return {
        "Bike": bike,
        **{f"Bike, run {run}": _where(bike, run=run) for run in ("01", "02", "03")},
        **{f"Carleton, {part}": _where(carleton, part=part) for part in ("stops", "walk")},
        "Voeth": voeth,
        "Voeth, line of sight": _where(voeth, run="los"),
        "Voeth, obstructed": _where(voeth, run="nlos"),
        "UVic": uvic,
        "POCO F2 Pro": _where(uji, run="01_rtt-poco"),
        "Xiaomi M2007": _where(uji, run="01_rtt-xiaomi-m2007"),
        "Intel's walks": rows_of("intel-office", folder),
        **{
            f"FUSIC, {run}": _where(fusic, run=run) for run in ("lounge", "restaurant", "warehouse")
        },
    }


def _where(rows: list[Session], **values: str) -> list[Session]:
    return [row for row in rows if values.items() <= row.items()]


def figure_of(rows: Iterable[Cells], filtered: bool = False) -> Figure:
    names = FILTERED if filtered else ESTIMATE_COLUMNS[:3]
    table = [[row[name] for name in (*names, "true_m")] for row in rows if names[0] in row]
    own_m, low_m, high_m, true_m = np.transpose(table)
    return Figure(np.abs(own_m - true_m).mean(), ((low_m <= true_m) & (true_m <= high_m)).mean())


def chip_error_m(rows: list[Session]) -> float:
    return fmean(abs(chip_m(row) - row["true_m"]) for row in rows)


def minimum_error_m(rows: list[Session], window_s: float) -> float:
    """The baseline: the smallest estimate of the window."""
    recent: dict[Hashable, deque[Session]] = defaultdict(deque)
    errors_m = []
    for row in filter(lambda row: "own_est_m" in row, rows):
        kept = recent[link_of(row)]
        if kept and kept[-1]["time_s"] > row["time_s"]:
            kept.clear()
        kept.append(row)
        while row["time_s"] - kept[0]["time_s"] > window_s:
            kept.popleft()
        errors_m.append(abs(min(each["own_est_m"] for each in kept) - row["true_m"]))
    return fmean(errors_m)


def brisk_walk(stops: list[Session]) -> list[Session]:
    """To and fro at 1.3 m/s, with the errors that these sessions had while the tag stood."""
    rows: list[Session] = []
    for number, row in enumerate(stops):
        true_m = 3 + abs(1.3 * (time_s := 0.3 * number) % 50 - 25)
        read_m = true_m + row["dist_est_m"] - row["true_m"]
        rows.append({"time_s": time_s, "true_m": true_m, "dist_est_m": read_m})
    return rows


def filtering(sets: Sets) -> None:
    header("Data", "One session", "Minimum of 5 s", "Filtered", "Minimum of 30 s", "Filtered, 30 s")
    chosen = {n: sets[n] for n in ("Bike", "Carleton, stops", "Carleton, walk", "Intel's walks")}
    for name in ("Voeth", *(name for name in sets if "FUSIC" in name)):
        chosen[f"{name}, as if 1 s apart"] = _timed(sets[name])
    for name in ("Bike, run 01", "Bike, run 02", "POCO F2 Pro", "Carleton, walk"):
        chosen[f"{name}, calibrated"] = sets[name]
    chosen["A made-up walk at 1.3 m/s, calibrated"] = brisk_walk(sets["Carleton, stops"])
    for name, rows in chosen.items():
        model = calibrate(rows, site=True)[0] if name.endswith("calibrated") else None
        walking, standing = predict(rows, model), predict(rows, model, 30)
        cells: list[str | float] = [
            str(figure_of(walking)),
            minimum_error_m(walking, 5),
            str(figure_of(walking, True)),
        ]
        if "walk" not in name and "Carleton" not in name:
            cells += [minimum_error_m(standing, 30), str(figure_of(standing, True))]
        line(name, *cells, *[None] * (5 - len(cells)))


def _timed(rows: list[Session]) -> list[Session]:
    counts: dict[Hashable, int] = defaultdict(int)
    timed: list[Session] = []
    for row in rows:
        place = str(row.get("place"))  # a column of the derived tables
        counts[key := (place, row["anchor"])] += 1
        timed.append({**row, "time_s": counts[key], "recording": place})
    return timed


def calibrated(rows: list[Session], count: int) -> Figure:
    """For the site, from `count` placements, at the other distances; averaged over the choice."""
    placements = defaultdict(list)
    for row in rows:
        placements[row["run"], row.get("place"), row.get("anchor"), row["true_m"]].append(row)
    if len(placements) > 40:
        draw = random.Random(0)
        choices = [draw.sample([*placements.values()], count) for _ in range(_CHOICES)]
        choices = [[each] for each in placements.values()] if count == 1 else choices
    else:
        choices = [[*each] for each in combinations(placements.values(), count)]
        choices = random.Random(0).sample(choices, min(len(choices), _CHOICES))
    figures = []
    for choice in choices:
        model, _ = calibrate([row for each in choice for row in each], site=True)
        seen_m = {each[0]["true_m"] for each in choice}
        figures.append(figure_of(predict([r for r in rows if r["true_m"] not in seen_m], model, 0)))
    return Figure(*np.mean(figures, axis=0))


def calibrating(sets: Sets) -> None:
    header("Data", "Chip", "Built-in", "One placement", "Two", "Three")
    for name, rows in sets.items():
        if name not in ("Bike", "Voeth") and "walk" not in name:
            figures = [figure_of(predict(rows)), *(calibrated(rows, n) for n in (1, 2, 3))]
            line(name, chip_error_m(rows), *map(str, figures))


def carried(sets: Sets) -> dict[tuple[str, str], Figure]:
    """By the set that trained and the one that tested. Frames are left out where that has none."""
    models = {name: train(sets[name]).model for name in ESP32_SITES}
    frameless = {name: train(sets[name], features="paper").model for name in ("Bike", "UVic")}
    found = {}
    for trained_on, tested_on in permutations(ESP32_SITES, 2):
        has_frames = "frame_rtt_ps" in sets[tested_on][0]
        model = (models if has_frames else models | frameless)[trained_on]
        rows = [_TYPICAL_RSSI | row for row in sets[tested_on]]
        found[trained_on, tested_on] = figure_of(predict(rows, model))
    return found


def carrying(sets: Sets) -> None:
    found = carried(sets)
    header("Trained on", *ESP32_SITES)
    line("The chip", *(chip_error_m(sets[name]) for name in ESP32_SITES))
    for trained_on in ESP32_SITES:
        line(trained_on, *(str(found.get((trained_on, site), "")) for site in ESP32_SITES))


def simulated(sets: Sets) -> None:
    header("Chip's reading over the truth", "10th percentile", "50th", "90th")
    truths_m = [row["true_m"] for row in sets["Voeth"]]
    made = simulation.campaign(5 * truths_m, sessions=2, indoors=True)
    for name, rows in (("Voeth", sets["Voeth"]), ("Simulated", made)):
        ratios = [row["dist_est_m"] / row["true_m"] for row in rows if succeeded(row)]
        line(name, *np.percentile(ratios, [10, 50, 90]))


def main(folder: Path) -> None:
    logging.disable(logging.WARNING)
    sets = real_sets(folder)
    for table in (filtering, simulated, carrying, calibrating):
        table(sets)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
