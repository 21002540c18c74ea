"""Time and memory of `ftmkit train` with its defaults, on simulated sessions of 64 frames."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ftmkit import simulation
from ftmkit.data.table import write_table

_PLACEMENTS = 200


def write_survey(sessions: int, table: Path) -> None:
    distances_m = np.linspace(1, 50, _PLACEMENTS).round(2).tolist()
    write_table(simulation.campaign(distances_m, sessions // _PLACEMENTS), table)


def main() -> None:
    print("| Sessions | Seconds | Peak memory, MB |\n|---|---|---|")
    for sessions in (1_000, 10_000, 100_000):
        with TemporaryDirectory() as name:
            write_survey(sessions, table := Path(name, "survey.csv"))
            command = [sys.executable, "-m", "ftmkit", "train", str(table), "-o", f"{name}/m.json"]
            start_s = time.monotonic()
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("Training failed.")
            print(f"| {sessions:,} | {time.monotonic() - start_s:.0f} | {usage.ru_maxrss >> 10} |")


if __name__ == "__main__":
    main()
