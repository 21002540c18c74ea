"""A simulated site with a host on its gateways, run as fast as it goes."""

from collections import defaultdict
from functools import partial

from ftmkit.data.skips import Skips
from ftmkit.readers.radio_log import Receiver
from ftmkit.readers.serial_log import Parser
from ftmtag.lines import KEEPALIVE


class Host:
    """`said` has each board's serial messages, and `heard` those by radio, each with its time."""

    def __init__(self, network, gateways=None):
        self.network, self.receiver, self.roll_call = network, Receiver(), b"abcd"
        self.gateways = network.boards[:1] if gateways is None else gateways
        self.said, self.heard = defaultdict(list), defaultdict(list)
        self._by_mac = {mac: b for b in network.boards for mac in (b.mac, b.ap_mac)}
        for board in network.boards:
            board.on_line = partial(self._on_line, board, Parser(Skips()))

    def _on_line(self, board, parser, line):
        now_s = self.network.now_ms / 1000
        for kind, fields in parser.feed(line):
            if kind != "radio":
                self.said[board, kind].append((now_s, fields))
            elif board in self.gateways:
                for mac, message in self.receiver.messages(fields):
                    self.heard[self._by_mac[mac], message[0]].append((now_s, message[1]))

    def run(self, seconds):
        for _ in range(round(2 * seconds)):
            for gateway in self.gateways:
                gateway.type(KEEPALIVE + self.roll_call)
            self.network.run(500)
        return self

    def link_of(self, board):
        return self.heard[board, "link"][-1][1]

    def delays_s(self, tags, since_s=0, until_s=None):
        """Of each session that the tags printed, or None. None may arrive twice, or changed."""
        until_s, delays_s = until_s or self.network.now_ms / 1000 - 3, []
        for tag in tags:
            arrived = {_identity(row): (at_s, row) for at_s, row in self.heard[tag, "ftm"]}
            assert len(arrived) == len(self.heard[tag, "ftm"])
            for said_s, row in self.said[tag, "ftm"]:
                if since_s <= said_s < until_s:
                    at_s, by_radio = arrived.get(_identity(row), (None, row))
                    assert _measured(by_radio) == _measured(row)
                    delays_s.append(at_s and at_s - said_s)
        return delays_s


def _identity(row):
    return row["time_s"], row["anchor"], str(row.get("frame_rtt_ps"))


def _measured(row):
    """Each reader counts the scans from the first that it gets, and a name needs no first note."""
    return {n: v for n, v in row.items() if n not in ("scan", "delay_s", "anchor_name")}


def in_tiers(network, *tiers):
    """Let boards hear only those of their own tier and of the next."""
    tier = {board.mac: number for number, boards in enumerate(tiers) for board in boards}
    network.medium.rssi_dbm = lambda a, b: -60 if abs(tier[a] - tier[b]) < 2 else None
