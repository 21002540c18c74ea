"""The uplink over the simulated air, and its code on emulated chips: `ONLY=uplink`."""

import logging
import time
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from emulator import Chip
from ftmkit import walk
from ftmkit.air import flat
from ftmkit.data.skips import Skips
from ftmkit.device import bundle
from ftmkit.device.interpreter import find_interpreter
from ftmkit.ranging.anchor_pairs import with_distances
from ftmkit.ranging.calibrate import calibrate
from ftmkit.ranging.predict import predict
from ftmkit.ranging.score import Score
from ftmkit.readers import serial_log
from support.network import Host, in_tiers
from tables import header, line

_SECONDS = 180

# One session's line, its record and its packets, at a tag and at a relay, with no radio or cipher.
_SCRIPT = """
import chip, struct, sys
class Any:
    AP_IF = STA_IF = 0
    peers_table = ()
    def __getattr__(self, name): return lambda *a, **k: self
    def config(self, name=0, **k): return b"123456" if name == "mac" else 1
    def urandom(self, size): return bytes(size)
    def ticks_ms(self): return 0
    def ticks_add(self, a, b): return a + b
    def ticks_diff(self, a, b): return a - b
    def poll(self, *a): return not a and self
    def send(self, mac, packet):
        global sent
        sent = packet
        return True
for name in "_ftm espnow network os time select errno".split():
    sys.modules[name] = Any()
from ftmtag import console, estimator, lines, relay, session, uplink
console.sys = Any()
measured, estimate = session.Session(), estimator.Estimator(None, False)
measured.rtt_count = measured.rssi_count = 15
measured.rtt_raw_ns = measured.rtt_est_ns = measured.dist_est_cm = 1000
for i in range(15):
    measured.rtt_ps[i], measured.rssi_dbm[i] = 66000 + i, -60
estimate.update(measured)
fields = [("time_s", "1234.567"), ("scan", 99), ("anchor", "02:00:00:00:00:01"), ("channel", 1)]
fields += lines.session_fields(measured, estimate, (9000, 8000, 11000))
tag, hop = uplink.Uplink(console.Console(), b"", 0, "cat"), relay.Relay(console.Console(), b"", "")
for each in (tag, hop):
    each.parent, each.lease_ms, each._ask_ms, each._ticket = b"parent", 9999, 9999, 2**60
    each._channel = each._route_channel = 1
hop.take(b"tag", struct.pack(uplink.ASK_FORMAT, 1, 5, 0, b"", 0), -50)
hop._neighbours[b"tag"].ticket = 2**60
reply = struct.pack(uplink.REPLY_FORMAT, 3, 2**60, 0, 2**60 + 1, 0, 9999, 0, bytes(4))
chip.mark()
list(lines.pieces("ftm", fields))
chip.mark()
tag.report_session(fields)
tag.take(b"parent", reply, -50)
chip.mark()
hop.take(b"tag", sent[14:-8], -50)
hop.advance()
hop.take(b"parent", reply, -50)
chip.mark()
assert len(sent) > 170 and tag.backlog.size == hop.backlog.size == 0
"""


def run(tags: int, cuts: tuple[int, ...], settings: Any = None, **medium: Any) -> Any:
    """The boards hear each other in tiers, which end at `cuts`."""
    network = flat.network_of(tags, settings, medium.pop("indoors", False))
    del network.boards[medium.pop("anchors", 6) : 6]
    vars(network.medium).update(medium)
    ends = (0, *cuts, len(network.boards))
    in_tiers(network, *(network.boards[a:b] for a, b in pairwise(ends)))
    host = Host(network)
    with network.started(find_interpreter()):
        return host.run(_SECONDS)


def delivery() -> None:
    header("Route", "Loss", "Sessions", "Arrived", "Within 2 s", "Median s", "Counted as lost")
    for title, cuts, settings in (
        ("Two hops, five relays", (1, 6), None),
        ("Two hops, one relay", (1, 2), None),
        ("The same, on battery, all waking each 10 s", (1, 2), {"battery": True, "period_s": 10}),
        ("Three hops, one relay last", (1, 2, 6), None),
    ):
        for silent in (False, True):
            host = run(8, cuts, settings, loss=0.2, duplicates=0.05, silent=silent)
            tags = host.network.boards[6:]
            delays_s = np.array(host.delays_s(tags, until_s=_SECONDS - 20), float)
            shares = (f"{each.mean():.1%}" for each in (~np.isnan(delays_s), delays_s < 2))
            lost = sum(host.receiver.lost[tag.mac] for tag in tags)
            kind = "silent" if silent else "reported"
            line(title, kind, f"{len(delays_s):,}", *shares, np.nanmedian(delays_s), str(lost))


def time_awake() -> None:
    header("Awake for a sweep of four anchors", "ms", "Added")
    plain_ms = None
    for title, uplink, cuts, loss in (
        ("With no uplink", False, (), 0),
        ("Two hops", True, (1, 4), 0),
        ("Two hops, 20% loss", True, (1, 4), 0.2),
        ("Out of reach", True, (), 1),
    ):
        settings = {"battery": True, "period_s": 5, "uplink": uplink}
        tag = run(1, cuts, settings, anchors=4, loss=loss).network.boards[-1]
        awake_ms = fmean(tag.awake_ms[1:])
        plain_ms = plain_ms or awake_ms
        line(title, f"{awake_ms:,.0f}", f"{awake_ms / plain_ms - 1:.1%}")


def between_anchors() -> None:
    host = run(3, (), indoors=True, loss=0)
    anchors, tags = host.network.boards[:6], host.network.boards[6:]
    pairs = [each for anchor in anchors for each in host.heard[anchor, "ftm"]]
    rows = [flat.with_truth(row, host.network) for t in tags for _, row in host.heard[t, "ftm"]]
    model, _ = calibrate(with_distances([row for _, row in pairs], walk.ANCHORS))
    counts = np.histogram([s for t in tags for s, _ in host.said[t, "ftm"]], [5, 45, 125, 165])[0]
    header("Sessions between anchors", "Take s", "Tags' rate meanwhile", "Error before", "After")
    errors_m = (Score.of(each).own_error_m for each in (rows, predict(rows, model)))
    line(str(len(pairs)), max(s for s, _ in pairs), f"{counts[0] / counts[2]:.0%}", *errors_m)


def reading() -> None:
    network, lines = flat.network_of(1), {0: list[str](), -1: list[str]()}
    host = Host(network)
    for number, kept in lines.items():
        network.boards[number].on_line = kept.append
    with network.started(find_interpreter()):
        host.run(_SECONDS)
    header("The host reads", "Sessions a second")
    for title, kept in zip(("A gateway's lines", "A tag's"), lines.values(), strict=True):
        start_s = time.perf_counter()
        count = sum(len([*serial_log.read(kept, Skips())]) for _ in range(20))
        line(title, f"{count / (time.perf_counter() - start_s):,.0f}")


def instructions() -> None:
    header("Instructions for a session", "Its serial line", "Sending it", "Relaying it")
    for arch in ("xtensawin", "rv32imc"):
        with TemporaryDirectory() as folder:
            bundle.write_bundle(Path(folder), None, None)
            line(arch, *(f"{n:,}" for n in Chip(arch).instructions(Path(folder), _SCRIPT, 400_000)))


def main() -> None:
    logging.disable(logging.WARNING)
    for table in (delivery, time_awake, between_anchors, reading, instructions):
        table()


if __name__ == "__main__":
    main()
