"""Settings as the user types them, and as they are stored on a board."""

import json
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from ftmtag import presets
from ftmtag import settings as rules

from ..errors import UserError, log

Settings = dict[str, Any]

_SWITCH = {"on": True, "true": True, "yes": True, "1": True}
_SWITCH |= {"off": False, "false": False, "no": False, "0": False}
# A MAC, or its start before a `*`.
_MAC = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){1,5}[:-]?\*?", re.IGNORECASE)
# Changing one of these resets the settings whose defaults it gives.
_RESETS = {"preset": ("frames", "window_s"), "motion": ("window_s",)}
_SHORTEST_SLEEP_S = 5
_LONGEST_ANCHOR = 36  # an SSID, or `ftm_` before one


def typed(assignments: Sequence[str]) -> Settings:
    """The values of `KEY=VALUE` words. An empty value stands for the default, and gives None."""
    changes = {}
    for assignment in assignments:
        key, equals, text = map(str.strip, assignment.partition("="))
        key = key.lower().replace("-", "_")
        if not equals:
            raise UserError(
                f"Write the setting {assignment!r} as KEY=VALUE, such as frames=64. "
                "Within a value, _ can stand for a space."
            )
        changes[key] = _value(key, text) if text or key == "role" else None
    return changes


def check(changes: Settings) -> None:
    """Refuse what is no setting, or no valid value of one. None stands for the default."""
    for key, value in changes.items():
        _, is_valid, in_words = _rule_of(key)
        if value is not None and not is_valid(value):
            raise UserError(f"{key} must be {in_words}, not {value!r}.")


def _rule_of(key: str) -> "rules.Rule":
    if key not in rules.RULES:
        near = get_close_matches(key, rules.RULES, 1)
        hint = f"Did you mean {near[0]}?" if near else f"There are: {', '.join(rules.RULES)}."
        raise UserError(f"There is no setting {key!r}. {hint}")
    return rules.RULES[key]


def _value(key: str, text: str) -> object:
    default, is_valid, in_words = _rule_of(key)
    value: object = text
    if isinstance(default, bool):
        value = _SWITCH.get(text.lower())
    elif isinstance(default, list):
        value = [_anchor(each.strip()) for each in text.split(",") if each.strip()]
    elif not isinstance(default, str) and re.fullmatch(r"[-+]?[0-9]{0,9}\.?[0-9]{1,9}", text):
        value = int(float(text)) if float(text).is_integer() else float(text)
    elif not is_valid(text):  # free text, such as a name, stays as it was typed
        value = text.lower().replace("-", "_")
    if not is_valid(value):
        raise UserError(f"{key} must be {in_words}, not {text!r}.")
    return value


def _anchor(text: str) -> str:
    if len(text.encode()) > _LONGEST_ANCHOR:
        raise UserError(f"{text!r} is too long for a network's name. Put commas between anchors.")
    is_mac = _MAC.fullmatch(text) and (":" in text or len(text) == 17)
    if text.count(":") == 5 and not is_mac and not text.endswith("*"):
        raise UserError(f"{text!r} is no MAC: that has six pairs of hexadecimal digits.")
    return text.lower().replace("-", ":") if is_mac else text


def role_meant(changes: Settings) -> str | None:
    """Whose settings these are, for choosing among several boards. None if both roles have them."""
    if "role" in changes or not changes:
        return str(changes.get("role", rules.INITIATOR))
    roles = [role for role, keys in rules.RULES_OF_ROLE.items() if changes.keys() <= keys.keys()]
    return None if roles[1:] else next(iter(roles), rules.INITIATOR)


def stored(content: bytes | None, only_role: bool = False) -> Settings:
    """What can be kept of a board's settings file."""
    if content is None:
        return {}
    kept, fault = rules.parse(content)
    if only_role:
        return {key: kept[key] for key in ("role",) if key in kept}
    if type(kept.get("version")) is int and kept["version"] > rules.VERSION:
        raise UserError(
            "The board's settings are from a later version of ftmkit. "
            "Upgrade ftmkit, or start again from the defaults with `defaults`."
        )
    if fault:
        log.warning("Some of the board's settings go back to their defaults: %s.", fault)
    return kept


def changed(before: Settings, changes: Settings) -> Settings:
    overruled = dict.fromkeys(each for key in changes for each in _RESETS.get(key, ()))
    after = before | overruled | changes
    after = {key: value for key, value in after.items() if value is not None}
    full = rules.with_defaults(after)
    for role, keys in rules.RULES_OF_ROLE.items():
        own = rules.RULES_OF_ROLE[full["role"]]
        if idle := [key for key in changes if key in keys and key not in own]:
            raise UserError(f"{idle[0]} is a setting of the {role}, not of the {full['role']}.")
    if full["role"] == rules.INITIATOR and full["battery"] and full["period_s"] < _SHORTEST_SLEEP_S:
        raise UserError(
            f"battery=on needs period_s of {_SHORTEST_SLEEP_S} or more, or there is no time to "
            "sleep. Add, say, `set` period_s=60"
        )
    return after | {"version": rules.VERSION}


def file_of(settings: Settings) -> dict[str, bytes]:
    return {rules.FILE: json.dumps(settings, ensure_ascii=False).encode()}


def spelled(settings: Settings, trained_on: str | None) -> str:
    """Each setting of the board's role, as KEY=VALUE."""
    full = rules.with_defaults(settings)
    presets.complete(full, trained_on)
    words = []
    for key in rules.RULES_OF_ROLE[full["role"]]:
        value = "" if full[key] is None else full[key]
        if isinstance(value, bool):
            value = "on" if value else "off"
        words.append(f"{key}={','.join(value) if isinstance(value, list) else value}")
    return " ".join(words)
