"""A board's settings: the rule for each, and loading them even from a damaged file."""

import json

from . import NAME_PREFIX, presets
from .range_filter import MAX_WINDOW_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Settings = dict[str, Any]
    Rule = tuple[Any, Callable[[Any], bool], str]  # the default, its test, and the test in words

FILE = "settings.json"
VERSION = 1
INITIATOR = "initiator"
RESPONDER = "responder"


def _one_of(default: object, *allowed: object) -> "Rule":
    words = ", ".join([str(each) for each in allowed[:-1]]) + " or %s" % allowed[-1]
    return default, lambda value: type(value) is type(allowed[0]) and value in allowed, words


def _integer(default: int | None, low: int, high: int, step: int = 1) -> "Rule":
    kind = "a whole number" if step == 1 else "a multiple of %d" % step
    return (
        default,
        lambda value: type(value) is int and low <= value <= high and value % step == 0,
        "%s from %d to %d" % (kind, low, high),
    )


def _number(default: int | None, most: int, least: int = 0) -> "Rule":
    return (
        default,
        lambda value: type(value) in (int, float) and least <= value <= most,
        "a number from %d to %d" % (least, most),
    )


def _is_name(value: "Any") -> bool:
    return (
        type(value) is str
        and len(value) <= 28
        and all(c in "-_" or "0" <= c <= "9" or "A" <= c <= "Z" or "a" <= c <= "z" for c in value)
    )


def _is_filter(value: "Any") -> bool:
    return type(value) is list and 0 < len(value) <= 64 and all(type(v) is str and v for v in value)


_OFF: "Rule" = (False, lambda value: type(value) is bool, "on or off")
_ON: "Rule" = (True, _OFF[1], _OFF[2])
_NAME: "Rule" = ("", _is_name, "up to 28 letters, digits, - and _")

# presets.py fills in each default of None, but for those of the pins.
RULES_OF_ROLE: "dict[str, dict[str, Rule]]" = {
    INITIATOR: {
        "name": _NAME,
        "preset": _one_of(presets.DEFAULT, *sorted(presets.PRESETS)),
        "frames": _one_of(None, *sorted(presets.SWEEP_S)),
        # 0 trips the responder's watchdog, and the driver refuses 100.
        "burst_period_ms": _integer(200, 200, 10_000, 100),
        "period_s": _number(0, 86_400),
        "motion": _one_of(None, *sorted(presets.MOTIONS)),
        "window_s": _number(None, MAX_WINDOW_S),
        "track": _ON,
        "anchors": ([NAME_PREFIX + "*"], _is_filter, "1 to 64 names or MACs"),
        "rescan_sweeps": _integer(None, 0, 100_000),
        "timestamps": _OFF,
        "format": _one_of("ftmkit", "ftmkit", "paper", "paper_own_est"),
        "battery": _OFF,
        "battery_pin": _integer(None, 0, 48),
        "battery_divider": _number(2, 20, 1),
        "uart_pin": _integer(None, 0, 48),
        "uart_baud": _integer(115_200, 9600, 2_000_000),
        "uplink": _ON,
    },
    RESPONDER: {
        "name": _NAME,
        "channel": _integer(1, 1, 11),  # those that every country allows
        "bandwidth_mhz": _one_of(20, 20, 40),
        "offset_cm": _integer(0, -32_768, 32_767),
        "uplink": _ON,
    },
}
RULES = {"role": _one_of(INITIATOR, INITIATOR, RESPONDER)}
for _rules in RULES_OF_ROLE.values():
    RULES.update(_rules)


def check(**values: object) -> None:
    for key, value in values.items():
        if not RULES[key][1](value):
            raise ValueError("%s must be %s" % (key, RULES[key][2]))


def parse(text: str | bytes) -> "tuple[Settings, str | None]":
    """The valid stored settings, and what is wrong with the others."""
    try:
        stored = json.loads(text)
    except (ValueError, RuntimeError):  # MicroPython's and CPython's word for too deep a nesting
        stored = None
    if not isinstance(stored, dict):
        return {}, "the file is damaged"
    faults = []
    for key in list(stored):
        try:
            if key in RULES:
                check(**{key: stored[key]})
        except ValueError as fault:
            faults.append(str(fault))
            del stored[key]
    return stored, "; ".join(faults) or None


def with_defaults(stored: "Settings") -> "Settings":
    return {key: stored.get(key, rule[0]) for key, rule in RULES.items()}


def load(folder: str) -> "tuple[Settings, str | None]":
    """Every setting, the default where the file gives no valid one, and what is wrong with it."""
    try:
        with open(folder + FILE, "rb") as file:
            stored, fault = parse(file.read())
    except (OSError, MemoryError):
        stored, fault = {}, "the file cannot be read"
    return with_defaults(stored), fault
