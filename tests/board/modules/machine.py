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


class ADC:
    ATTN_11DB = 3

    def __init__(self, pin, atten):
        if not 1 <= pin <= 20:  # as on an S2
            raise ValueError("invalid pin")

    def read_uv(self):
        return 1000 * int(_chip.setting("ADC_MV"))
