"""Time and memory of the commands that users wait for, each in a process of its own."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ftmkit import datasets, simulation
from ftmkit.data.table import write_table
from tables import header, line

_PLACEMENTS = 200
_COMMANDS = (
    "--help",
    "demo",
    "train bike.csv -o m.json",
    "evaluate bike.csv",
    "train 10000.csv -o m.json",
    "train 100000.csv -o m.json",
    "predict 100000.csv -o p.csv",
    "calibrate 100000.csv --site -o m.json",
    "monitor --replay 10000.csv",
)


def measured(command: str, folder: Path) -> list[str]:
    start_s, quiet = time.monotonic(), subprocess.DEVNULL
    arguments = [sys.executable, "-m", "ftmkit", *command.split()]
    process = subprocess.Popen(arguments, cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"ftmkit {command} failed.")
    times_s = time.monotonic() - start_s, usage.ru_utime + usage.ru_stime
    return [*(f"{each:.1f}" for each in times_s), str(usage.ru_maxrss >> 10)]


def write_tables(folder: Path, data: Path) -> None:
    write_table(datasets.rows_of("esp32s3-bike", data), folder / "bike.csv")
    distances_m = np.linspace(1, 50, _PLACEMENTS).round(2).tolist()
    for sessions in (10_000, 100_000):
        rows = simulation.campaign(distances_m, sessions // _PLACEMENTS)
        write_table(rows, folder / f"{sessions}.csv")


def main() -> None:
    with TemporaryDirectory() as name:
        # In another process, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_tables, Path(name), Path(sys.argv[1])).result()
        header("Command", "Wall, s", "CPU, s", "Largest process, MB")
        for command in _COMMANDS:
            line(f"`{command.partition(' -o')[0]}`", *measured(command, Path(name)))


if __name__ == "__main__":
    main()
