"""Boards on one air and one clock. Waits, packets and serial lines take time, and code none."""

import heapq
import json
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from ftmtag.settings import RESPONDER

from ..device.interpreter import Interpreter
from ..device.ports import BAUD
from ..energy import SCAN_S, WAKE_S
from ..errors import UserError
from ..ranging.model import Model
from .board import DEEP_SLEEP, POWER_ON, Board
from .medium import Medium, air_ms
from .ranging import Ranging

_BYTE_MS, _FIFO_BYTES = 10_000 / BAUD, 128
_TICK_MS = 10  # a board that waits for a packet looks once in a tick
_PACKET_MS = 2  # for the code that goes with sealing or opening one: see docs/measurements.md
_CHANNEL_SCAN_MS = 200
_TAG_BYTES = 8

# A board's life yields each time at which it is to go on. A request ends with its answer.
Life = Generator[float, None, None]
Request = Generator[float, None, bytes]


class Network:
    def __init__(self, boards: list[Board], medium: Medium, indoors: bool = False) -> None:
        self.boards, self.medium = boards, medium
        self.now_ms = self._free_ms = 0.0
        self._ranging, self._random = Ranging(boards, medium, indoors), Random(0)
        self._due: list[tuple[float, int, Life]] = []

    @contextmanager
    def started(self, interpreter: Interpreter, model: Model | None = None) -> Iterator["Network"]:
        with TemporaryDirectory(prefix="ftmkit-") as folder, ExitStack() as stack:
            for number, board in enumerate(self.boards):
                its_model = None if board.settings["role"] == RESPONDER else model
                board.install(Path(folder, str(number)), interpreter, its_model)
                life = stack.enter_context(closing(self._life(board)))
                self._due.append((self._random.uniform(0, 500), number, life))
            heapq.heapify(self._due)
            yield self

    def run(self, duration_ms: float) -> None:
        end_ms = self.now_ms + duration_ms
        while self._due[0][0] < end_ms:
            self.now_ms, number, life = self._due[0]
            heapq.heapreplace(self._due, (next(life), number, life))
        self.now_ms = end_ms

    def _life(self, board: Board) -> Life:
        sleep_ms = None
        while True:
            while not board.is_powered:
                sleep_ms = None
                yield self.now_ms + _TICK_MS
            if sleep_ms is None:
                board.powered_ms = self.now_ms
            woke_ms = self.now_ms
            sleep_ms = yield from self._awake(board, POWER_ON if sleep_ms is None else DEEP_SLEEP)
            self.medium.power_off(board.mac)
            if sleep_ms is not None:
                board.awake_ms.append(self.now_ms - woke_ms)
                yield self.now_ms + sleep_ms

    def _awake(self, board: Board, cause: int) -> Generator[float, None, int | None]:
        """Until its power is cut, or it goes to sleep for so many milliseconds."""
        start_ms, sent_ms, said = self.now_ms, 0.0, b""
        yield self.now_ms + 1000 * WAKE_S
        with board.running(cause) as (output, answer):
            for line in output:
                if not line.startswith(b"\0"):
                    sent_ms, said = max(sent_ms, self.now_ms) + len(line) * _BYTE_MS, line
                    yield max(self.now_ms, sent_ms - _FIFO_BYTES * _BYTE_MS)
                    board.on_line(line.decode())
                    continue
                name, *words = line[1:].decode().split()
                if not board.is_powered or name == "deep_sleep":
                    return int(words[0]) if board.is_powered else None
                if name == "crash":
                    break
                result = yield from self._request(board, name, words, round(self.now_ms - start_ms))
                answer(round(self.now_ms - start_ms), result)
        raise UserError(f"The simulated board {board.name} failed: {said.decode().strip()}")

    def _request(self, board: Board, name: str, words: list[str], ticks_ms: int) -> Request:
        radio = self.medium.radio(board.mac)
        match name, *words:
            case "sleep", duration_ms:
                yield self.now_ms + int(duration_ms)
            case "random", size:
                return self._random.randbytes(int(size))
            case ("rtc_read",):
                return board.rtc_memory
            case "rtc_write", *content:
                board.rtc_memory = bytes.fromhex("".join(content))
            case "wifi", mode, channel:
                macs = enumerate((board.mac, board.ap_mac))
                radio.macs = {number: mac for number, mac in macs if int(mode) >> number & 1}
                radio.channel = int(channel)
            case "scan", arguments:
                [channel] = json.loads(bytes.fromhex(arguments))
                yield self.now_ms + (_CHANNEL_SCAN_MS if channel else 1000 * SCAN_S)
                return json.dumps(self._ranging.scan(board, int(channel))).encode()
            case "session", arguments:
                asked = json.loads(bytes.fromhex(arguments))
                length_ms, *report = self._ranging.session(board, self.now_ms, *asked)
                return json.dumps([ticks_ms + length_ms, *report]).encode()
            case "seal" | "unseal", *inputs:
                yield self.now_ms + _PACKET_MS
                return _ciphered(name, *map(bytes.fromhex, inputs))
            case "now_open", capacity:
                radio.open(int(capacity))
            case ("now_overruns",):
                return radio.overruns.to_bytes(4, "little")
            case "now_send", interface, mac, packet:
                return (yield from self._sent(board, int(interface), mac, bytes.fromhex(packet)))
            case "now_receive", timeout_ms:
                return (yield from self._received(radio.take, self.now_ms + int(timeout_ms)))
        return b""

    def _sent(self, board: Board, interface: int, mac: str, packet: bytes) -> Request:
        """One packet is on the air at a time."""
        while self._free_ms > self.now_ms:
            yield self._free_ms + self._random.random() / 100
        start_ms, self._free_ms = self.now_ms, self.now_ms + air_ms(packet)
        yield self._free_ms
        answer, taken_ms = self.medium.send(board.mac, interface, mac, packet)
        self._free_ms = max(self._free_ms, start_ms + taken_ms)
        yield self._free_ms
        return answer

    def _received(self, take: Callable[[], bytes], end_ms: float) -> Request:
        while not (packet := take()) and self.now_ms < end_ms:
            yield min(end_ms, self.now_ms + _TICK_MS)
        return packet


def _ciphered(name: str, key: bytes, nonce: bytes, associated: bytes, message: bytes) -> bytes:
    cipher = AESCCM(key, _TAG_BYTES)
    try:
        if name == "seal":
            return cipher.encrypt(nonce, message[:-_TAG_BYTES], associated)
        return cipher.decrypt(nonce, message, associated)
    except InvalidTag:
        return b""
