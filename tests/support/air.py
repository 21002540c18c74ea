"""What the test board's fake driver finds on the air. tests/board/driver.c reads the answers."""

import random
import threading
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from ftmkit.air.medium import Medium
from ftmkit.energy import session_s
from ftmkit.simulation.radio import PS_PER_M

from . import UINT32_MAX

UNSUPPORTED, CONF_REJECTED, NO_RESPONSE, FAIL, NO_VALID_MSMT, USER_TERM = range(1, 7)
ESP_FAIL, ESP_ERR_NOT_SUPPORTED = -1, 0x106
STA, AP = 1, 2
WPA2 = 3
FOR_EVER_MS = 10**9
ROUTER_CHANNEL = 11

_TICK_MS = 10
_REFUSAL_MS = 5
_TRIES, _TRY_MS = 3, 500
_MOST_SESSIONS = 3  # at one responder


@dataclass
class Report:
    """One event. The chip's own values are the mean of the valid frames, as in ESP-IDF 5."""

    rtt_ps: list[int] = field(default_factory=list)
    rssi_dbm: int | list[int] = -55
    status: int = 0
    after_ms: int | None = None  # as long as the session's bursts take, unless given
    mac: str | None = None  # the session's, unless given
    as_asked: bool = False  # whether it has one reading fewer than the frames asked for

    def of(self, frames):
        return replace(self, rtt_ps=self.rtt_ps[: frames - 1]) if self.as_asked else self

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


def at(distance_m, frames=None, **more):
    rtt_ps = round(distance_m * PS_PER_M)
    reported = max(0, rtt_ps) if -25_000 <= rtt_ps <= 10**7 else UINT32_MAX
    return Report([reported] * (frames or 63), as_asked=not frames, **more)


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
    busy_until_ms: dict = field(default_factory=dict)  # by board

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
        self.medium = Medium()  # for ESP-NOW
        self.after_cancel = [Report(status=USER_TERM, after_ms=0)]
        self.scan_faults = deque()  # each an error and how long the call takes
        self.read_back_faults = deque()
        self._joined = set()
        self._peer, self._states = {}, {}
        self._now_ms, self._sharing, self._turn = {}, 0, threading.Condition()
        self._seeds = random.Random(0)

    @contextmanager
    def shared_by(self, boards):
        """So many boards keep to one time, and only then do they find a responder busy."""
        self._sharing = boards
        try:
            yield
        finally:
            with self._turn:
                self._sharing = 0
                self._turn.notify_all()

    def answer(self, board, request):
        """The error, how long the driver's call takes, and its records."""
        with self._turn:
            self._now_ms[board] = request.time_ms
            self._turn.notify_all()
            self._turn.wait_for(lambda: not self._sharing or self._is_earliest(board))
            handler = getattr(self, f"_{request.name}", None)
            error, busy_ms, records = (handler and handler(board, *request.words)) or (0, 0, [])
        return f"{error} {busy_ms} {len(records)} {' '.join(records)}\n"

    def _is_earliest(self, board):
        times_ms = self._now_ms
        return len(times_ms) == self._sharing and times_ms[board] == min(times_ms.values())

    def _random(self, board, _, size):
        return _bytes(self._seeds.randbytes(int(size)))

    def _channel(self, board, channel):
        radio = self.medium.radio(board.mac)
        radio.channel = int(channel) or radio.channel
        return _bytes([radio.channel])

    def _now_open(self, board, capacity):
        self.medium.radio(board.mac).open(int(capacity))

    def _now_overruns(self, board):
        return _bytes(self.medium.radio(board.mac).overruns.to_bytes(4, "little"))

    def _now_send(self, board, interface, mac, packet):
        answer, busy_ms = self.medium.send(board.mac, int(interface), mac, bytes.fromhex(packet))
        return _bytes(answer, round(busy_ms))

    def _now_receive(self, board, timeout_ms):
        packet = self.medium.radio(board.mac).take()
        return _bytes(packet, 0 if packet else min(int(timeout_ms), _TICK_MS))

    def _scan(self, board, channel, *_):
        if self.scan_faults:
            return (*self.scan_faults.popleft(), [])
        heard = [ap for ap in self.access_points if ap.beacons and int(channel) in (0, ap.channel)]
        heard = [ap for ap in heard if ap.mac != board.ap_mac]
        return 0, 200 if int(channel) else 2500, [ap.numbers for ap in heard]

    def _session(self, board, mac, channel, frames, period_100ms, *_):
        self._peer[board], now_ms = mac, self._now_ms[board]
        channel, frames = int(channel), int(frames)
        held = {ap.channel for ap in self.access_points if ap.mac == board.ap_mac}
        self.medium.radio(board.mac).channel = min(held, default=channel)
        if (held | {ROUTER_CHANNEL} if board in self._joined else held) - {channel}:
            frames = 8
        ap = next((ap for ap in self.access_points if (ap.mac, ap.channel) == (mac, channel)), None)
        # A responder ignores a peer that still has a session.
        tries_ms = range(0, _TRIES * _TRY_MS, _TRY_MS)
        heard_ms = [ms for ms in tries_ms if ap and now_ms + ms >= ap.busy_until_ms.get(board, 0)]
        if not heard_ms:
            return 0, 0, [self._event(board, Report(status=NO_RESPONSE), _TRIES * _TRY_MS)]
        late_ms = heard_ms[0]
        others = sum(end_ms > now_ms + late_ms for end_ms in ap.busy_until_ms.values())
        if self._sharing and others >= (1 if frames == 8 else _MOST_SESSIONS):
            return 0, 0, [self._event(board, Report(status=CONF_REJECTED), late_ms + _REFUSAL_MS)]

        answer = ap.first.popleft() if ap.first else ap.usually
        if isinstance(answer, int):
            return answer, 0, []
        length_ms = round(1000 * session_s(frames, int(period_100ms) / 10))
        after_ms = length_ms if answer.after_ms is None else answer.after_ms
        ap.busy_until_ms[board] = now_ms + late_ms + min(length_ms, after_ms)
        return 0, 0, [self._event(board, answer.of(frames), late_ms + after_ms)]

    def _end_session(self, board):
        return 0, 0, [self._event(board, report, report.after_ms) for report in self.after_cancel]

    def _event(self, board, report, after_ms):
        return f"{_spelled(after_ms, *_octets(report.mac or self._peer[board]))} {report.numbers}"

    def _read_back(self, board):
        return (self.read_back_faults.popleft() if self.read_back_faults else 0), 0, []

    def _connect(self, board):
        self._joined.add(board)

    def _disconnect(self, board):
        self._joined.discard(board)

    def _wifi(self, board, mode, ssid, key, auth, flag, channel, bandwidth_mhz, offset_cm):
        """A board's own access point is one that the other boards hear."""
        radio, macs = self.medium.radio(board.mac), (board.mac, board.ap_mac)
        radio.macs = {number: mac for number, mac in enumerate(macs) if int(mode) >> number & 1}
        state = (int(mode) & AP, ssid, key, flag, channel, bandwidth_mhz, offset_cm)
        if self._states.get(board) == state:  # only its station has changed
            return
        self.power_off(board, station_too=False)
        self._states[board] = state
        if int(mode) & AP:
            radio.channel = int(channel)
            distance_m = 10 - int(offset_cm) / 200
            set_up = (int(channel), -55, flag == "1", int(bandwidth_mhz))
            heard = AccessPoint(board.ap_mac, ssid.encode(), *set_up, usually=at(distance_m))
            self.access_points.append(heard)

    def power_off(self, board, station_too=True):
        self._states.pop(board, None)
        for ap in [ap for ap in self.access_points if ap.mac == board.ap_mac]:
            self.access_points.remove(ap)
        if station_too:  # and its clock starts again
            self.medium.power_off(board.mac)
            self._joined.discard(board)
            self._now_ms.pop(board, None)
            for ap in self.access_points:
                ap.busy_until_ms.pop(board, None)


def _bytes(data, busy_ms=0):
    return 0, busy_ms, [*map(str, data)]


def _octets(mac):
    return bytes.fromhex(mac.replace(":", ""))


def _spelled(*numbers):
    return " ".join(map(str, numbers))
