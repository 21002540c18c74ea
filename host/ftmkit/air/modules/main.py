"""A simulated board's start: a class stands for each module of the chip, under the firmware."""

import json
import sys
from binascii import hexlify

import _chip
from _chip import ask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TICKS = 2**30
_MAC, _CAUSE = bytes.fromhex(sys.argv[2]), int(sys.argv[3])


def _call(name: str, *arguments: object) -> "Any":
    return json.loads(ask(name, json.dumps(arguments).encode()))


class Time:
    def ticks_ms(self) -> int:
        return _chip.now_ms % _TICKS

    def ticks_add(self, ticks: int, more: int) -> int:
        return (ticks + more) % _TICKS

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + _TICKS // 2) % _TICKS - _TICKS // 2

    def sleep_ms(self, duration_ms: int) -> None:
        ask("sleep %d" % duration_ms)


class Os:
    machine = "simulated with ESP32S2"

    def uname(self) -> "Os":
        return self

    def urandom(self, size: int) -> bytes:
        return ask("random %d" % size)


class Machine:
    """It is the watchdog and the RTC too."""

    HARD_RESET, WDT_RESET, DEEPSLEEP_RESET = 2, 3, 4

    def RTC(self, timeout: int = 0) -> "Machine":
        return self

    WDT = RTC

    def feed(self) -> None:
        pass

    def memory(self, content: bytes | None = None) -> bytes:
        return ask("rtc_read") if content is None else ask("rtc_write", content)

    def reset_cause(self) -> int:
        return _CAUSE

    def reset(self) -> None:
        ask("crash")

    def deepsleep(self, duration_ms: int) -> None:
        ask("deep_sleep %d" % duration_ms)


class Esp32:
    def idf_heap_info(self, capabilities: int) -> list[tuple[int, ...]]:
        return [(40_000, 40_000, 0, 40_000)]


class Network:
    STA_IF, AP_IF = 0, 1
    mode, channel = 0, 1

    @staticmethod
    def tune(channel: int) -> None:
        Network.channel = channel
        ask("wifi %d %d" % (Network.mode, channel))

    class WLAN:
        def __init__(self, interface: int) -> None:
            self._interface = interface

        def active(self, on: bool | None = None) -> bool:
            if on is not None:
                Network.mode = Network.mode & ~(1 << self._interface) | on << self._interface
                Network.tune(Network.channel)
            return bool(Network.mode >> self._interface & 1)

        def config(self, name: str = "", channel: int = 0) -> "bytes | int":
            if channel:
                Network.tune(channel)
            return (
                _MAC[:5] + bytes([_MAC[5] + self._interface]) if name == "mac" else Network.channel
            )

        def disconnect(self) -> None:
            pass


class Ftm:
    def __init__(self, api: str) -> None:
        self.API = api

    def scan(self, channel: int, take: "Any") -> None:
        for ssid, mac, *rest in _call("scan", channel):
            take(ssid.encode(), bytes.fromhex(mac.replace(":", "")), *rest)

    def start(self, mac: bytes, channel: int, frames: int, period_100ms: int) -> bool:
        if channel != Network.channel:
            Network.tune(channel)
        self._report = _call("session", hexlify(mac, ":").decode(), frames, 100 * period_100ms)
        return True

    def result(self, rtt_ps: "Any", rssi_dbm: "Any", stamps_ps: object) -> "Any":
        end_ms, summary, frames = self._report
        if _chip.now_ms < end_ms:
            return None
        for i, frame in enumerate(frames):
            rtt_ps[i], rssi_dbm[i] = frame
        return summary + [len(frames)]

    def configure_responder(self, ssid: str, key: bytes, channel: int, mhz: int) -> None:
        Network.channel = channel

    def responder_state(self) -> tuple[bool, bool, int, int]:
        return True, True, Network.channel, 20

    def set_bandwidth(self, interface: int, mhz: int) -> int:
        return 20

    def cancel(self, *_: object) -> None:
        pass

    set_offset = cancel

    def seal(self, key: bytes, nonce: bytes, associated: bytes, message: memoryview) -> bool:
        return self._cipher("seal", message, key, nonce, associated)

    def unseal(self, key: bytes, nonce: bytes, associated: bytes, message: memoryview) -> bool:
        return self._cipher("unseal", message, key, nonce, associated)

    def _cipher(self, name: str, message: memoryview, *inputs: bytes) -> bool:
        result = ask(" ".join([name] + [hexlify(each).decode() for each in inputs]), message)
        message[: len(result)] = result
        return bool(result)

    def clear(self, table: dict[bytes, object]) -> None:
        table.clear()


def main() -> None:
    import ftmtag

    standing_in: dict[str, Any] = {"time": Time(), "os": Os(), "machine": Machine()}
    standing_in.update({"esp32": Esp32(), "network": Network, "_ftm": Ftm(ftmtag.FTM_API)})
    sys.modules.update(standing_in)
    __import__("espnow")  # from this folder, where the firmware would not look
    ask("sleep 0")
    ftmtag.entry("main")()


if __name__ == "__main__":
    main()
