"""What the test board's fake driver finds on the air. tests/board/driver.c reads the answers."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property

from ftmkit.simulation import PS_PER_M

from . import UINT32_MAX

UNSUPPORTED, CONF_REJECTED, NO_RESPONSE, FAIL, NO_VALID_MSMT, USER_TERM = range(1, 7)
ESP_FAIL, ESP_ERR_NOT_SUPPORTED = -1, 0x106
STA, AP = 1, 2
WPA2 = 3
FOR_EVER_MS = 10**9


@dataclass
class Report:
    """One event. The chip's own values are the mean of the valid frames, as in ESP-IDF 5."""

    rtt_ps: list[int] = field(default_factory=list)
    rssi_dbm: int | list[int] = -55
    status: int = 0
    after_ms: int = 1500
    mac: str | None = None  # the session's, unless given

    @cached_property
    def stamps_ps(self):
        starts = [2**47 + i * 10**9 for i in range(len(self.rtt_ps))]
        return [
            (t1, t1 - 10**13, t1 - 10**13 + 10**8, t1 + 10**8 + rtt_ps)
            for t1, rtt_ps in zip(starts, self.rtt_ps, strict=True)
        ]

    @cached_property
    def numbers(self):
        valid = [rtt_ps for rtt_ps in self.rtt_ps if rtt_ps != UINT32_MAX]
        rtt_ns = sum(valid) // len(valid) // 1000 if valid else 0
        count = len(self.rtt_ps)
        rssis = [self.rssi_dbm] * count if isinstance(self.rssi_dbm, int) else self.rssi_dbm
        frames = zip(self.rtt_ps, rssis, self.stamps_ps, strict=True)
        entries = [n for rtt_ps, rssi, stamps in frames for n in (rtt_ps, rssi, *stamps)]
        return _spelled(self.status, rtt_ns, rtt_ns, 15 * rtt_ns, count, *entries)


def at(distance_m, frames=31, **more):
    return Report([round(distance_m * PS_PER_M)] * frames, **more)


@dataclass
class AccessPoint:
    mac: str
    ssid: bytes = b"ftm_anchor"
    channel: int = 1
    rssi_dbm: int = -55
    responder: bool = True
    bandwidth_mhz: int = 20
    beacons: bool = True
    usually: Report | int = field(default_factory=lambda: at(10))  # or the driver's error
    first: deque = field(default_factory=deque)  # answers that come before the usual one

    @property
    def numbers(self):
        flags = (self.channel, int(self.bandwidth_mhz == 40), self.rssi_dbm, int(self.responder))
        return _spelled(*_octets(self.mac), len(self.ssid), *self.ssid, *flags)


def anchor(number, distance_m=10, first=(), **more):
    more = {"ssid": f"ftm_{number}".encode(), "usually": at(distance_m)} | more
    return AccessPoint(f"02:00:00:00:00:{number:02x}", first=deque(first), **more)


class Air:
    def __init__(self):
        self.access_points = []
        self.after_cancel = [Report(status=USER_TERM, after_ms=0)]
        self.scan_faults = deque()  # each an error and how long the call takes
        self.read_back_faults = deque()
        self._joined = set()
        self._peer = {}

    def answer(self, board, request, *words):
        """The error, how long the driver's call takes, and its records."""
        handler = getattr(self, f"_{request}", None)
        error, busy_ms, records = (handler and handler(board, *words)) or (0, 0, [])
        return f"{error} {busy_ms} {len(records)} {' '.join(records)}\n"

    def _scan(self, board, channel):
        if self.scan_faults:
            return (*self.scan_faults.popleft(), [])
        heard = [ap for ap in self.access_points if ap.beacons and int(channel) in (0, ap.channel)]
        return 0, 2500, [ap.numbers for ap in heard]

    def _session(self, board, mac, channel, *_):
        self._peer[board] = mac
        there = [ap for ap in self.access_points if (ap.mac, ap.channel) == (mac, int(channel))]
        if board in self._joined:
            answer = Report(status=CONF_REJECTED, after_ms=100)
        elif there:
            answer = there[0].first.popleft() if there[0].first else there[0].usually
        else:
            answer = Report(status=NO_RESPONSE, after_ms=500)
        if isinstance(answer, int):
            return answer, 0, []
        return self._events(board, answer if isinstance(answer, list) else [answer])

    def _end_session(self, board):
        return self._events(board, self.after_cancel)

    def _events(self, board, reports):
        heads = [_spelled(r.after_ms, *_octets(r.mac or self._peer[board])) for r in reports]
        return 0, 0, [f"{head} {r.numbers}" for head, r in zip(heads, reports, strict=True)]

    def _read_back(self, board):
        return (self.read_back_faults.popleft() if self.read_back_faults else 0), 0, []

    def _connect(self, board):
        self._joined.add(board)

    def _disconnect(self, board):
        self._joined.discard(board)

    def _wifi(self, board, mode, ssid, key, auth, flag, channel, bandwidth_mhz, offset_cm):
        """A board's own access point is one that the other boards hear."""
        self.power_off(board, station_too=False)
        if int(mode) & AP:
            distance_m = 10 - int(offset_cm) / 200
            set_up = (int(channel), -55, flag == "1", int(bandwidth_mhz))
            heard = AccessPoint(board.ap_mac, ssid.encode(), *set_up, usually=at(distance_m))
            self.access_points.append(heard)

    def power_off(self, board, station_too=True):
        for ap in [ap for ap in self.access_points if ap.mac == board.ap_mac]:
            self.access_points.remove(ap)
        if station_too:
            self._joined.discard(board)


def _octets(mac):
    return bytes.fromhex(mac.replace(":", ""))


def _spelled(*numbers):
    return " ".join(map(str, numbers))
