"""The figures of docs/ranging.md: `make bench DATA=folder/that/holds/the/data/sets`."""

import logging
import random
import sys
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np

from ftmkit import simulation
from ftmkit.datasets import rows_of
from ftmkit.errors import UserError
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.evaluate import evaluate, score
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmkit.ranging.train import train
from ftmkit.report.tables import title_of
from ftmkit.table import Row, succeeded


def first_frames(rows: list[Row], count: int) -> list[Row]:
    columns = ("frame_rtt_ps", "frame_rssi_dbm")
    return [row | {name: row[name][:count] for name in columns} for row in rows]


def smallest_frame_error_m(row: Row) -> float:
    return float(min(row["frame_rtt_ps"]) / simulation.PS_PER_M - row["true_m"])


def built_in(rows: list[Row]) -> None:
    print("| Frames | Smallest frame | Built-in |\n|---|---|---|")
    for count in (64, 32, 16, 8):
        cut = first_frames(rows, count)
        smallest = np.mean([abs(smallest_frame_error_m(row)) for row in cut])
        print(f"| {count} | {smallest:.2f} | {Score.of(predict(cut)).own_error_m:.2f} |")


def trained(rows: list[Row]) -> None:
    by_distance = evaluate(rows, repeats=10).figures
    by_run = evaluate(rows, "run").figures
    runs = [f"Run {run}" for run in by_run["chip"]["runs"]]
    header("Estimator", "Unseen distances", "Covered", "By row", "Unseen run", *runs)
    for name, figures in by_distance.items():
        spread = f" ± {figures['spread_m']:.2f}" * (figures["spread_m"] >= 0.005)
        run_m = [by_run[name]["mean_m"], *by_run[name]["runs"].values()]
        covered = percent(figures["coverage"])
        mean = f"{figures['mean_m']:.2f}{spread}"
        line(title_of(name), mean, covered, figures["beside_mean_m"], *run_m)


def rooms(feng: list[Row], bike: list[Row]) -> None:
    unseen = evaluate(feng, "run").outcomes
    carried = score(feng, {"carried": train(bike, features="paper").model}).outcomes
    names = sorted({row["run"] for row in feng})
    header("Estimator", *names, "Covered", "Flagged")
    for title, outcome in (
        ("The device", unseen["chip"]),
        ("`auto`, from the other two rooms", unseen["auto"]),
        ("The paper's tree, from the other two", unseen["paper_tree"]),
        ("`auto`, from the bike data's RTT and RSSI", carried["carried"]),
    ):
        answers = outcome.answers
        means_m = [answers.errors_m[answers.run == run].mean() for run in range(len(names))]
        flagged = None if answers.coverage is None else answers.flagged.mean()
        line(title, *means_m, percent(answers.coverage), percent(flagged))


def others(bike: list[Row], intel: list[Row]) -> None:
    header("Data", "Chip", "`auto`", "Covered")
    for title, found in (
        ("Intel's office, unseen walk", evaluate(intel, "run")),
        ("Bike, on RSSI alone, unseen distances", evaluate(bike, features="rssi")),
    ):
        chip, auto = found.figures.get("chip", {}), found.figures["auto"]
        line(title, chip.get("mean_m"), auto["mean_m"], percent(auto["coverage"]))


def calibrated(sets: dict[str, list[Row]]) -> None:
    """Each is tested at the other distances, and averaged over up to 40 choices of them."""
    header("Data", "Chip", "Built-in", "One distance", "Two", "Three")
    for title, rows in sets.items():
        distances_m, means_m = sorted({row["true_m"] for row in rows}), []
        for count in (1, 2, 3):
            choices = [*combinations(distances_m, count)]
            choices = random.Random(0).sample(choices, min(len(choices), 40))
            means_m.append(fmean(error_after(rows, each) for each in choices))
        plain = Score.of(predict(rows))
        line(title, plain.chip_error_m, plain.own_error_m, *means_m)


def error_after(rows: list[Row], distances_m: tuple[float, ...]) -> float:
    try:
        model, _ = calibrate([row for row in rows if row["true_m"] in distances_m])
    except UserError:  # the user keeps the built-in estimate
        model = None
    others = [row for row in rows if row["true_m"] not in distances_m]
    return Score.of(predict(others, model)).own_error_m or 0


def header(*titles: str) -> None:
    print("\n|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")


def line(*cells: str | float | None) -> None:
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else c or "" for c in cells), "|")


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def simulated(rows: list[Row]) -> None:
    distances_m = [true_m for _, true_m in sorted({(row["run"], row["true_m"]) for row in rows})]
    made = [row for row in simulation.campaign(20 * distances_m, sessions=2) if succeeded(row)]
    measures: dict[str, Callable[[Row], float]] = {
        "Chip's error, m": lambda row: row["dist_est_m"] - row["true_m"],
        "Smallest frame's error, m": smallest_frame_error_m,
        "Deviation of the frames, ns": lambda row: np.std(row["frame_rtt_ps"]) / 1000,
        "RSSI, dBm": lambda row: row["rssi_dbm"],
        "Valid frames": lambda row: len(row["frame_rtt_ps"]),
    }
    print("\n| 10th / 50th / 90th percentile | Real | Simulated |\n|---|---|---|")
    for name, measure in measures.items():
        spans = [np.percentile([*map(measure, part)], [10, 50, 90]) for part in (rows, made)]
        print(f"| {name} |", *(" / ".join(f"{v:.1f}" for v in span) + " |" for span in spans))


def main(folder: Path) -> None:
    logging.disable(logging.WARNING)
    bike, feng, uji = (
        rows_of(n, folder) for n in ("esp32s3-bike", "rtt-feng-3rooms", "android-uji")
    )
    built_in(bike)
    trained(bike)
    rooms(feng, bike)
    others(bike, rows_of("intel-office", folder))
    runs = sorted({row["run"] for row in uji + bike} - {"02_rtt-orientations"})
    calibrated({run: [row for row in uji + bike if row["run"] == run] for run in runs})
    simulated(bike)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
