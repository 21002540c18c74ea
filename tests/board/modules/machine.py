import time

import _chip

PWRON_RESET, HARD_RESET, WDT_RESET, DEEPSLEEP_RESET, SOFT_RESET = 1, 2, 3, 4, 5

reset = deepsleep = _chip.reset
_rtc = _chip.rtc_memory()


def reset_cause():
    return int(_chip.setting("RESET_CAUSE"))


class WDT:
    def __init__(self, timeout):
        _chip.watchdog(timeout)

    def feed(self):
        _chip.watchdog()


class RTC:
    def memory(self, content=None):
        if content is None:
            return bytes(_rtc[2 : 2 + int.from_bytes(_rtc[:2], "little")])
        if len(content) > 2048:
            raise ValueError("buffer too long")
        _rtc[:2] = len(content).to_bytes(2, "little")
        _rtc[2 : 2 + len(content)] = content  # as on a chip, with no copy on the heap


Pin = int


class UART:
    """With an S2's pins. A write blocks until the rest of it fits the buffer."""

    def __init__(self, number, baud, *, tx=10, rx=9, txbuf=256):
        if any(22 <= pin <= 32 or pin > 46 for pin in (tx, rx)):
            raise ValueError("invalid pin")
        if tx == 46:  # an input only
            raise OSError(-1, "ESP_FAIL")
        _chip.ask("uart_open %d %d %d %d" % (number, baud, tx, rx))
        self._byte_us, self._txbuf, self._done_us = 10_000_000 // baud, txbuf, time.ticks_us()

    def _left_us(self):
        return max(0, time.ticks_diff(self._done_us, time.ticks_us()))

    def write(self, text):
        left_us = self._left_us() + len(text) * self._byte_us
        self._done_us = time.ticks_add(time.ticks_us(), left_us)
        time.sleep_ms(max(0, left_us - self._txbuf * self._byte_us) // 1000)
        _chip.ask("uart_write %d" % (left_us // 1000), text)

    def txdone(self):
        return not self._left_us()

    def flush(self):
        time.sleep_ms(self._left_us() // 1000 + 1)


class ADC:
    ATTN_11DB = 3

    def __init__(self, pin, atten):
        if not 1 <= pin <= 20:  # as on an S2
            raise ValueError("invalid pin")

    def read_uv(self):
        return 1000 * int(_chip.setting("ADC_MV"))
