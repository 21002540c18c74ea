"""The figures of docs/ranging.md: `make bench DATA=folder/that/holds/esp32s3-bike`."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ftmkit import simulation
from ftmkit.ranging.families import FAMILIES
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmkit.ranging.train import train
from ftmkit.readers import read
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
    runs = sorted({row["run"] for row in rows})
    tests = {run: [row for row in rows if row["run"] == run] for run in runs}
    print("\n| Estimator | Unseen distances |", *(f"Run {run} unseen |" for run in runs))
    print("|---" * (2 + len(runs)) + "|")
    scores = [Score.of(predict(part)) for part in [rows, *tests.values()]]
    print("| Chip |", *(f"{score.chip_error_m:.2f} |" for score in scores))
    print("| Built-in |", *(f"{score.own_error_m:.2f} |" for score in scores))
    choices = {f"`{family}`": (family, "auto") for family in (*FAMILIES, "auto")}
    for title, choice in (choices | {"`auto` on RSSI alone": ("auto", "rssi")}).items():
        errors_m = [train(rows, *choice).model.training.held_out_error_m]
        for run, test in tests.items():
            model = train([row for row in rows if row["run"] != run], *choice).model
            errors_m.append(Score.of(predict(test, model)).own_error_m or 0)
        print(f"| {title} |", *(f"{error_m:.2f} |" for error_m in errors_m))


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


if __name__ == "__main__":
    bike = read(sorted(Path(sys.argv[1], "esp32s3-bike").glob("*/")))
    built_in(bike)
    trained(bike)
    simulated(bike)
