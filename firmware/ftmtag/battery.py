"""The battery's voltage, from an ADC pin behind a voltage divider."""

from machine import ADC, Pin

from .lines import decimal

_SAMPLES = 8


class Battery:
    """Raises ValueError for a pin that has no ADC."""

    def __init__(self, pin: int, divider: float) -> None:
        self._adc, self._divider = ADC(Pin(pin), atten=ADC.ATTN_11DB), divider

    def volts(self) -> str | None:
        try:
            total_uv = sum([self._adc.read_uv() for _ in range(_SAMPLES)])
        except OSError:  # Wi-Fi has the second ADC
            return None
        return decimal(round(total_uv * self._divider / _SAMPLES / 10_000), 2)
