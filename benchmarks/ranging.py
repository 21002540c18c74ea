"""The figures of docs/measurements.md on training: `make bench DATA=... ONLY=ranging`."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ftmkit import simulation
from ftmkit.data.table import Session, succeeded
from ftmkit.datasets import rows_of
from ftmkit.ranging.evaluate import evaluate, score
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmkit.ranging.train import train
from ftmkit.report.range_tables import title_of
from indoors import Sets, real_sets
from tables import header, line, percent


def first_frames(rows: list[Session], count: int) -> list[Session]:
    return [
        {
            **r,
            "frame_rtt_ps": r["frame_rtt_ps"][:count],
            "frame_rssi_dbm": r["frame_rssi_dbm"][:count],
        }
        for r in rows
    ]


def smallest_frame_error_m(row: Session) -> float:
    return float(min(row["frame_rtt_ps"]) / simulation.radio.PS_PER_M - row["true_m"])


def built_in(rows: list[Session]) -> None:
    print("| Frames | Smallest frame | Built-in |\n|---|---|---|")
    for count in (64, 32, 16, 8):
        cut = first_frames(rows, count)
        smallest = np.mean([abs(smallest_frame_error_m(row)) for row in cut])
        print(f"| {count} | {smallest:.2f} | {Score.of(predict(cut)).own_error_m:.2f} |")


def trained(rows: list[Session]) -> None:
    by_distance = evaluate(rows, repeats=10, window_s=30).figures
    by_run = evaluate(rows, "run").figures
    runs = [f"Run {run}" for run in by_run["chip"]["runs"]]
    header(
        "Estimator", "Unseen distances", "Covered", "Filtered, 30 s", "By row", "Unseen run", *runs
    )
    for name, figures in by_distance.items():
        spread = f" ± {figures['spread_m']:.2f}" * (figures["spread_m"] >= 0.005)
        run_m = [by_run[name]["mean_m"], *by_run[name]["runs"].values()]
        covered = percent(figures["coverage"])
        mean = f"{figures['mean_m']:.2f}{spread}"
        line(
            title_of(name),
            mean,
            covered,
            figures["filtered_mean_m"],
            figures["beside_mean_m"],
            *run_m,
        )


def rooms(feng: list[Session], bike: list[Session]) -> None:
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
        answers = outcome.predictions
        means_m = [answers.errors_m[answers.run == run].mean() for run in range(len(names))]
        flagged = None if answers.coverage is None else answers.flagged.mean()
        line(title, *means_m, percent(answers.coverage), percent(flagged))


def others(sets: Sets) -> None:
    header("Data", "Chip", "`auto`", "Covered")
    for title, found in (
        ("Voeth, unseen distances", evaluate(sets["Voeth"])),
        ("Voeth in line of sight, unseen distances", evaluate(sets["Voeth, line of sight"])),
        ("UVic, unseen distances", evaluate(sets["UVic"])),
        ("Intel's office, unseen walk", evaluate(sets["Intel's walks"], "run")),
        ("Bike, on RSSI alone, unseen distances", evaluate(sets["Bike"], features="rssi")),
    ):
        chip, auto = found.figures.get("chip", {}), found.figures["auto"]
        line(title, chip.get("mean_m"), auto["mean_m"], percent(auto["coverage"]))


def simulated(rows: list[Session]) -> None:
    distances_m = [true_m for _, true_m in sorted({(row["run"], row["true_m"]) for row in rows})]
    made = [row for row in simulation.campaign(20 * distances_m, sessions=2) if succeeded(row)]
    measures: dict[str, Callable[[Session], float]] = {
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
    sets = real_sets(folder)
    bike, feng = sets["Bike"], rows_of("rtt-feng-3rooms", folder)
    built_in(bike)
    trained(bike)
    rooms(feng, bike)
    others(sets)
    simulated(bike)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
