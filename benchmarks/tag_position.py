"""What a position costs on the emulated chips, and how far it is from the host's on real data."""

import json
import math
import random
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from emulator import ARCHS, Chip
from ftmkit import datasets
from ftmkit.anchors import Position
from ftmkit.data.messages import PositionRow
from ftmkit.data.scans import Scan
from ftmkit.data.table import Cells, Session
from ftmkit.device import feed
from ftmkit.device.bundle import machine_code, write_bundle
from ftmkit.positioning.fit import fit
from ftmkit.positioning.fixes import Fix, row_of
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import Locator
from ftmkit.positioning.on_tag import for_tag
from ftmkit.positioning.tag_positions import TagPositions
from ftmkit.ranging.filtering import time_ms_of
from positioning import label, published
from tables import header, line

_SWEEPS = 300  # of each real set, evenly spread
# The heap is what a tag has: it sets how often garbage is collected, and what that costs.
_HEAP_BYTES = 64 * 1024
_FREE_BYTES = 12 * 1024
_SCRIPT = """
import chip, gc, json, sys
sys.modules["select"] = sys.modules["time"] = sys  # the emulator has neither, and neither is used
gc.threshold(4096)
from ftmtag import estimator, session, virtual

tag, held, radio = estimator.Estimator(), session.Session(), virtual.VirtualRadio("feed")
gc.collect()
before = gc.mem_free()
from ftmtag.locator import Locator
locator = Locator("walking", True, %(native)s)
locator.track(%(track)s)
gc.collect()
print(before - gc.mem_free())
ballast = []
while gc.mem_free() > %(free)d:
    ballast = [ballast, bytearray(200)]
    gc.collect()
for _ in range(%(sweeps)d):
    anchors = radio.due()
    locator.begin(anchors)
    for anchor in anchors:
        radio.measure(anchor, held)
        tag.update(held, anchor.mac)
        now_ms, is_due = radio.context[0], locator.tracks or anchor is anchors[-1]
        if %(counts)s:
            gc.collect()  # the garbage of this loop
        chip.mark()
        locator.add(anchor, held.status, tag, now_ms)
        flag = is_due and locator.locate(now_ms)
        chip.mark()
        if is_due:
            fix = locator.fix(flag)
            print(json.dumps([list(fix[0]), fix[1], fix[2], fix[3], list(fix[4])]))
"""


class Case(NamedTuple):
    title: str
    locator: Locator
    rows: list[Session]


def on_chip(
    chip: Chip, locator: Locator, rows: Sequence[Session], track: bool = False, native: bool = True
) -> list[PositionRow]:
    """The positions, from the files that `ftmkit flash` installs."""
    with TemporaryDirectory() as name:
        script = _prepared(Path(name), chip, locator, rows, _HEAP_BYTES, track, native)
        lines = chip.run(Path(name), script, _HEAP_BYTES).splitlines()[1:]
    return [row_of(Scan(), _fix(*json.loads(line))) for line in lines]


def _fix(at_mm: list[int], radius_mm: int, flag: str | None, count: int, more: list[int]) -> Fix:
    if not count:
        return Fix()
    return Fix(tuple(mm / 1000 for mm in at_mm), radius_mm / 1000, flag, count)._replace(
        velocity_m_s=[each / 1000 for each in more[:2]],
        covariance_m2=[each / 10_000 for each in more[2:]],
    )


def on_host(locator: Locator, rows: Sequence[Session], track: bool = False) -> list[PositionRow]:
    tag = TagPositions(locator, track)
    found = [tag.add(row, row is sweep[-1]) for sweep in feed.sweeps(rows) for row in sweep]
    return [each for each in found if each]


def cost(
    chip: Chip, locator: Locator, rows: Sequence[Session], track: bool = False, native: bool = True
) -> tuple[list[int], int]:
    """The instructions from the estimates to each position, and the heap that the site holds."""
    with TemporaryDirectory() as name:
        script = _prepared(Path(name), chip, locator, rows, _FREE_BYTES, track, native)
        counts = iter(chip.instructions(Path(name), script, _HEAP_BYTES)[::2])
        heap = int(chip.run(Path(name), script, _HEAP_BYTES).split()[0])
    return [*counts] if track else [sum(islice(counts, len(s))) for s in feed.sweeps(rows)], heap


def code_bytes(chip: Chip) -> int:
    """The executable RAM of the tracker."""
    with TemporaryDirectory() as name:
        Path(name, "kalman.mpy").write_bytes(machine_code("kalman", chip.arch))
        return chip.import_cost(Path(name), "kalman")[1]


def _prepared(
    folder: Path,
    chip: Chip,
    locator: Locator,
    rows: Sequence[Session],
    free: int,
    track: bool,
    native: bool,
) -> str:
    write_bundle(folder, None, chip.arch, for_tag(locator).files)
    sweeps, fed = [*feed.sweeps(rows)], []
    for sweep in sweeps:
        fed.append(feed.scan_message(sweep))
        fed += [feed.session_message(row, [time_ms_of(row)]) for row in sweep]
    (folder / "feed").write_bytes(b"".join(fed))
    return _SCRIPT % {
        "free": free,
        "sweeps": len(sweeps),
        "track": track,
        "native": native,
        "counts": free < _HEAP_BYTES,
    }


def spread(rows: Sequence[Session], most: int) -> list[Session]:
    sweeps = [*feed.sweeps(rows)]
    return [row for sweep in sweeps[:: math.ceil(len(sweeps) / most)] for row in sweep]


def simulated(anchors: dict[str, Position], scans: int, seed: int = 0) -> list[Session]:
    """Sweeps among the anchors, with ranges that read long."""
    rng = random.Random(seed)
    rows: list[Session] = []
    for scan in range(scans):
        at = [rng.uniform(min(axis) - 1, max(axis)) for axis in zip(*anchors.values(), strict=True)]
        for name, place in anchors.items():
            true_m = math.dist(at, place)
            row: Session = {"scan": scan, "anchor": name, "x_m": at[0], "y_m": at[1]}
            row["dist_est_m"] = round(true_m + rng.expovariate(2), 2)
            row["rssi_dbm"] = round(rng.gauss(-40 - 20 * math.log10(true_m + 1), 2))
            rows.append(row)
    return rows


def walk(anchors: dict[str, Position], sweeps: int, session_s: float = 0.1) -> list[Session]:
    """Round an ellipse at about 1 m/s, with ranges that read long."""
    rng = random.Random(0)
    rows: list[Session] = []
    for n, (name, place) in enumerate([*anchors.items()] * sweeps):
        turn = n * session_s / 4
        at = (5 * math.cos(turn), 3 * math.sin(turn), 1)
        row: Session = {"scan": n // len(anchors), "time_s": round(n * session_s, 3)}
        range_m = round(math.dist(at[: len(place)], place) + rng.expovariate(2), 2)
        rows.append(row | {"anchor": name, "dist_est_m": range_m, "x_m": at[0], "y_m": at[1]})
    return rows


def ring(count: int, axes: int = 2) -> dict[str, Position]:
    """Anchors round a room, at two heights if there are three axes."""
    turns = [2 * math.pi * i / count for i in range(count)]
    places = [(9 * math.cos(t), 6 * math.sin(t), 0.5 + 2 * (i % 2)) for i, t in enumerate(turns)]
    return {
        f"02:00:00:00:00:{i:02x}": tuple(round(m, 2) for m in at[:axes])
        for i, at in enumerate(places)
    }


def _real(data: Path) -> Iterator[Case]:
    for name, runs in (("rtt-feng-3rooms", ("lecture", "office", "corridor")), ("flat-ble", ("",))):
        rows, anchors = datasets.rows_of(name, data), datasets.anchors_of(name, data)
        for run in runs:
            some = [row for row in rows if row["run"].startswith(run)]
            site = fit(published(some)[0], anchors, "cascade").site
            test = spread(published(some)[1], _SWEEPS)
            if run:
                yield Case(f"Feng, {run}", Geometry(anchors), published(some)[1])
            yield Case(f"Feng, {run}" if run else "Flat, RSSI", site, test)


def _simulated() -> Iterator[Case]:
    for count in (4, 8, 16):
        for axes in (2, 3):
            anchors = ring(count, axes)
            yield Case(f"{count} anchors, {axes}-D", Geometry(anchors), simulated(anchors, 20))
        for inputs in ("rssi", "both"):
            site = fit(simulated(ring(count), 300), ring(count), "cascade", inputs).site
            yield Case(f"{count} anchors, `--inputs {inputs}`", site, simulated(ring(count), 3))


def real_walks(data: Path) -> Iterator[Case]:
    for name in ("intel-office", "carleton"):
        rows = [row for row in datasets.rows_of(name, data) if label(row, "part") != "stops"]
        for run in {row["run"]: None for row in rows}:
            own = sorted((row for row in rows if row["run"] == run), key=itemgetter("time_s"))
            yield Case(run, Geometry(datasets.anchors_of(name, data)), own)


def _difference(a: Cells, b: Cells) -> float:
    """The largest in a position, velocity or covariance. Infinite if flags or columns differ."""
    if (a.keys(), a.get("flag")) != (b.keys(), b.get("flag")):
        return math.inf
    return max(float(abs(a[name] - b[name])) for name in a.keys() - {"flag", "uncertainty_m"})


def _costs(chips: list[Chip], data: Path) -> None:
    print("Executable RAM of the tracker:", {chip.arch: code_bytes(chip) for chip in chips})
    header("Tracked range", "Code", *(f"{a}: median; mean; 99th percentile" for a in ARCHS))
    walks = [
        Case(f"{n} anchors, {axes}-D", Geometry(ring(n, axes)), walk(ring(n, axes), 400 // n))
        for n, axes in ((4, 2), (16, 3))
    ]
    for title, locator, rows in [*walks, *real_walks(data)]:
        for native in (True, False)[: 1 + (title == walks[0].title)]:
            found = [cost(chip, locator, rows[:3000], True, native)[0][32:] for chip in chips]
            figures = [(np.median(each), np.mean(each), np.percentile(each, 99)) for each in found]
            cells = ["; ".join(f"{count:,.0f}" for count in each) for each in figures]
            line(title, "native" if native else "bytecode", *cells)
    header("One fix", "Site", "Heap, KB", *(f"{a}, most" for a in ARCHS))
    for title, locator, rows in _simulated():
        counts, heaps = zip(*(cost(chip, locator, rows) for chip in chips), strict=True)
        line(locator.method, title, f"{max(heaps) / 1024:.1f}", *(f"{max(c):,}" for c in counts))


def _agreement(chips: list[Chip], data: Path) -> None:
    header("Method", "Data", "Positions", "Mean error, m", "Largest difference from the host")
    for cases, track in ((real_walks(data), True), (_real(data), False)):
        for title, locator, rows in cases:
            hosts = on_host(locator, rows, track)
            tags = [on_chip(chip, locator, rows, track) for chip in chips]
            truths = rows if track else [sweep[-1] for sweep in feed.sweeps(rows)]
            errors_m = [
                math.dist((found["est_x_m"], found["est_y_m"]), (truth["x_m"], truth["y_m"]))
                for found, truth in zip(tags[0], truths, strict=True)
                if "est_x_m" in found
            ]
            most = max(_difference(a, b) for each in tags for a, b in zip(each, hosts, strict=True))
            method = "tracker" if track else locator.method
            line(method, title, f"{len(hosts):,}", f"{np.mean(errors_m):.2f}", f"{most:.3f}")


if __name__ == "__main__":
    for table in (_costs, _agreement):
        table([*map(Chip, ARCHS)], Path(sys.argv[1]))
