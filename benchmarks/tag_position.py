"""What a position costs on the emulated chips, and how far it is from the host's on real data."""

import json
import math
import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from emulator import ARCHS, Chip
from ftmkit import datasets
from ftmkit.anchors import Position
from ftmkit.data.scans import scans_of
from ftmkit.data.table import Session
from ftmkit.device import feed
from ftmkit.device.bundle import write_bundle
from ftmkit.positioning.fit import fit
from ftmkit.positioning.fixes import Fix
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.locate import Locator
from ftmkit.positioning.on_tag import for_tag
from positioning import published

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
locator = Locator()
print(before - gc.mem_free())
ballast = []
while gc.mem_free() > %d:
    ballast = [ballast, bytearray(200)]
    gc.collect()
for _ in range(%d):
    anchors = radio.due()
    locator.begin(anchors)
    for anchor in anchors:
        radio.measure(anchor, held)
        tag.update(held, anchor.mac)
        if not held.status:
            locator.add(anchor, tag)
    chip.mark()
    fix = locator.fix()
    chip.mark()
    print(json.dumps(fix))
"""


class Case(NamedTuple):
    title: str
    locator: Locator
    rows: list[Session]


def on_chip(chip: Chip, locator: Locator, rows: Sequence[Session]) -> list[Fix]:
    """A fix for each sweep, from the files that `ftmkit flash` installs."""
    with TemporaryDirectory() as name:
        script = _prepared(Path(name), chip, locator, rows, _HEAP_BYTES)
        fixes = map(json.loads, chip.run(Path(name), script, _HEAP_BYTES).splitlines()[1:])
    return [
        Fix(tuple(mm / 1000 for mm in at_mm), radius_mm / 1000, flag, count) if count else Fix()
        for at_mm, radius_mm, flag, count in fixes
    ]


def on_host(locator: Locator, rows: Sequence[Session]) -> list[Fix]:
    return locator.locate(scans_of(rows, locator.reading))


def largest_difference_m(some: Sequence[Fix], others: Sequence[Fix]) -> float:
    """Infinite where one has a height or a position and the other has none."""
    pairs = [(a.position, b.position) for a, b in zip(some, others, strict=True)]
    return max(math.dist(a, b) if len(a) == len(b) else math.inf for a, b in pairs)


def cost(chip: Chip, locator: Locator, rows: Sequence[Session]) -> tuple[int, int]:
    """The instructions of the costliest sweep's position, and the heap that the site holds."""
    with TemporaryDirectory() as name:
        script = _prepared(Path(name), chip, locator, rows, _FREE_BYTES)
        counts = chip.instructions(Path(name), script, _HEAP_BYTES)
        return max(counts[::2]), int(chip.run(Path(name), script, _HEAP_BYTES).split()[0])


def _prepared(
    folder: Path, chip: Chip, locator: Locator, rows: Sequence[Session], free: int
) -> str:
    write_bundle(folder, None, chip.arch, for_tag(locator).files)
    sweeps = [*feed.sweeps(rows)]
    fed = [feed.scan_message(each) + b"".join(map(feed.session_message, each)) for each in sweeps]
    (folder / "feed").write_bytes(b"".join(fed))
    return _SCRIPT % (free, len(sweeps))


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
            if run:
                yield Case(f"Feng, {run}", Geometry(anchors), spread(some, _SWEEPS))
            yield Case(f"Feng, {run}" if run else "Flat, RSSI", site, spread(some, _SWEEPS))


def _simulated() -> Iterator[Case]:
    for count in (4, 8, 16):
        for axes in (2, 3):
            anchors = ring(count, axes)
            yield Case(f"{count} anchors, {axes}-D", Geometry(anchors), simulated(anchors, 3))
        for inputs in ("rssi", "both"):
            site = fit(simulated(ring(count), 300), ring(count), "cascade", inputs).site
            yield Case(f"{count} anchors, `--inputs {inputs}`", site, simulated(ring(count), 3))


def main() -> None:
    chips = [*map(Chip, ARCHS)]
    print("| Method | Site | Heap, KB |", *(f"Instructions on {a}, millions |" for a in ARCHS))
    print("|---" * 5 + "|")
    for title, locator, rows in _simulated():
        counts, heaps = zip(*(cost(chip, locator, rows) for chip in chips), strict=True)
        figures = [f"{max(heaps) / 1024:.1f}", *(f"{count / 1e6:.1f}" for count in counts)]
        print("|", " | ".join([locator.method, title, *figures]), "|", flush=True)
    print("\n| Method | Data | Sweeps | Largest difference, mm | Other flags |")
    print("|---" * 5 + "|")
    for title, locator, rows in _real(Path(sys.argv[1])):
        tags, hosts = on_chip(chips[0], locator, rows), on_host(locator, rows)
        flags = sum(a.flag != b.flag for a, b in zip(tags, hosts, strict=True))
        figures = [f"{len(tags):,}", f"{1000 * largest_difference_m(tags, hosts):.1f}", str(flags)]
        print("|", " | ".join([locator.method, title, *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
