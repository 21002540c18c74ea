"""Many tags through mosquitto and `ftmkit locate live`, for docs/measurements.md.

`python benchmarks/mqtt_tags.py DATA_FOLDER [TAGS]`. The tags are simulated, so the folder is not
read. Each stands still and sends one range a second, with frames, as `monitor` publishes it.
"""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np

from ftmkit.anchors import write_anchors
from ftmkit.data.table import Session
from ftmkit.monitor.lines import session_json
from ftmkit.positioning.fit import fit
from ftmkit.ranging.predict import estimates
from ftmkit.simulation import RadioPath

loopback = import_module("support.broker")  # by name, as mypy is not to check its package

ANCHORS = {"a": (0.0, 0.0), "b": (20.0, 0.0), "c": (20.0, 15.0), "d": (0.0, 15.0)}
SECONDS = 20
RANDOM = np.random.default_rng(0)


def sessions(tag: str, count: int) -> Iterator[Session]:
    x_m, y_m = RANDOM.uniform((0, 0), (20, 15)).round(2).tolist()
    paths = [(name, RadioPath(math.dist(at, (x_m, y_m)), RANDOM)) for name, at in ANCHORS.items()]
    for second in range(count):
        scan, turn = divmod(second, len(paths))
        anchor, path = paths[turn]
        labels: Session = {"tag": tag, "time_s": second, "scan": scan, "anchor": anchor}
        yield labels | {"x_m": x_m, "y_m": y_m} | path.session()


def cpu_s(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measured(folder: Path, options: list[str], rows: list[Session], per_position: int) -> list[str]:
    """A position of a whole scan is due when the next scan's first range is sent."""
    messages = [(row["tag"], row["time_s"], session_json(row)) for row in rows]
    with loopback.Mosquitto(folder) as broker, loopback.Peer(broker, "ftmkit/positions/+") as peer:
        command = [sys.executable, "-m", "ftmkit", "locate", "live", "--mqtt", broker.url, *options]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        try:
            assert process.stderr
            assert b"Waiting for ranges" in process.stderr.readline()
            sent_s, start_s, start_cpu_s = {}, time.monotonic(), cpu_s(process)
            for number, (tag, time_s, payload) in enumerate(messages):
                time.sleep(max(0, start_s + number * SECONDS / len(rows) - time.monotonic()))
                sent_s[tag, time_s] = time.monotonic()
                peer.client.publish(f"ftmkit/ranges/{tag}", payload)
            sending_s = time.monotonic() - start_s
            while time.monotonic() < peer.heard[-1].timestamp + 5:  # silence ends the last scans
                time.sleep(0.5)
            share = (cpu_s(process) - start_cpu_s) / SECONDS
            status = Path(f"/proc/{process.pid}/status").read_text()
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
    found = [(json.loads(message.payload), message.timestamp) for message in peer.heard]
    held = 3 * len({row["tag"] for row in rows}) * (per_position == 1)  # as each tag starts
    causes = [((row["tag"], row["time_s"] + (per_position > 1)), at_s) for row, at_s in found]
    delays_ms = [1000 * (at_s - sent_s[cause]) for cause, at_s in causes if cause in sent_s]
    return [
        f"{len(rows) / sending_s:,.0f}",
        f"{len(found):,} of {(len(rows) - held) // per_position:,}",
        *(f"{each:,.1f}" for each in np.percentile(delays_ms, [50, 99])),
        f"{share:.0%}",
        f"{int(status.partition('VmHWM:')[2].split()[0]) / 1000:.0f}",
    ]


def main(tags: int) -> None:
    rows = [row for tag in range(tags) for row in estimates(sessions(f"t{tag}", SECONDS), None)]
    rows.sort(key=lambda row: row["time_s"])
    site = fit([row for place in range(60) for row in sessions(f"p{place}", 20)], ANCHORS).site
    titles = "Ranges a second | Positions | Median delay, ms | 99%, ms | Of a core | Memory, MB"
    print(f"| {tags:,} simulated tags | {titles} |\n{'|---' * 7}|")
    with tempfile.TemporaryDirectory() as name:
        write_anchors(ANCHORS, anchors := Path(name, "anchors.csv"))
        site.save(site_file := Path(name, "site.json"))
        for title, options, per_position in [
            ("`--anchors`", [f"--anchors={anchors}"], 1),
            (f"`--site` ({site.method})", [f"--site={site_file}"], len(ANCHORS)),
        ]:
            figures = measured(Path(name), options, rows, per_position)
            print("|", " | ".join([title, *figures]), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[2]) if sys.argv[2:] else 1000)
