"""FTM on the air: which anchors a board finds, and what its sessions with them give."""

from collections import defaultdict

from ftmtag import NAME_PREFIX
from ftmtag.session import CONF_REJECTED, STATUSES

from ..energy import session_s
from ..ranging.sessions import session_of
from ..walk import Paths
from .board import Board
from .medium import Medium

_AP = 1
_MOST_SESSIONS = 3  # at one responder, which grants 8 frames only when it has none
_REFUSAL_MS, _SILENCE_MS = 5, 1500

# The milliseconds that it takes, the status and the chip's three answers, and the frames.
Report = tuple[int, list[int | None], list[tuple[int, int]]]


class Ranging:
    def __init__(self, boards: list[Board], medium: Medium, indoors: bool) -> None:
        self._boards, self._medium = boards, medium
        self._paths = {board: Paths(seed, indoors) for seed, board in enumerate(boards)}
        self._busy_until_ms: dict[Board, dict[Board, float]] = defaultdict(dict)

    def scan(self, board: Board, channel: int) -> list[tuple[object, ...]]:
        return [
            (NAME_PREFIX + each.name, each.ap_mac, self._medium.radio(each.mac).channel, -55, 20, 1)
            for each in self._anchors(channel)
            if each is not board
        ]

    def session(self, board: Board, now_ms: float, mac: str, frames: int, period_ms: int) -> Report:
        in_reach = self._anchors(self._medium.radio(board.mac).channel)
        if not (anchor := next((each for each in in_reach if each.ap_mac == mac), None)):
            return _SILENCE_MS, [STATUSES.index("no_response"), 0, 0, 0], []
        others = sum(end_ms > now_ms for end_ms in self._busy_until_ms[anchor].values())
        if others >= (1 if frames == 8 else _MOST_SESSIONS):
            return _REFUSAL_MS, [CONF_REJECTED, 0, 0, 0], []
        length_ms = round(1000 * session_s(frames, period_ms / 1000))
        self._busy_until_ms[anchor][board] = now_ms + length_ms
        path = self._paths[board].to(anchor.name, board.place((now_ms + length_ms) / 1000))
        s = session_of(path.session(frames))
        readings = [*zip(s.rtt_ps[: s.rtt_count], s.rssi_dbm, strict=False)]
        return length_ms, [s.status, s.rtt_raw_ns, s.rtt_est_ns, s.dist_est_cm], readings

    def _anchors(self, channel: int) -> list[Board]:
        radios = {board: self._medium.radio(board.mac) for board in self._boards}
        return [
            b for b, radio in radios.items() if _AP in radio.macs and channel in (0, radio.channel)
        ]
