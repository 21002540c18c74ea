"""What a board's greeting, notes and failures mean, and what to do about them."""

from ftmtag import FTM_API, VERSION
from ftmtag.model_loading import NO_ROOM

from ..data.messages import Hello, Note
from ..data.table import Session

STOCK = (
    "The board has stock MicroPython, so it reports RSSI only. For own_est, flash a model from "
    "`ftmkit train --features rssi`. For FTM, run `ftmkit flash --new-image`."
)
NOT_FROZEN = (
    "The board's image holds another firmware, so this one goes on as files. They start more "
    "slowly and take more heap. `new_image` brings this version's image; after an edit of the "
    "firmware, run `make firmware` first."
)
NO_UPLINK = (
    "It is no gateway, as it has no site key or its uplink is off. `ftmkit flash --set uplink=on` "
    "makes it one. Or monitor the initiator."
)
ASLEEP = "If it has ftmkit already, it may be asleep: press RESET, and try again within 20 s."
OWN_BOOT = (
    "If you have a boot.py, it keeps the firmware from starting when it fails, waits or changes "
    "the folder: `mpremote repl` and Ctrl-D show which."
)

_BY_STATUS = {
    "unsupported": "it does not do FTM. Leave it out with the anchors setting",
    "conf_rejected": "it stays busy with other tags, or refuses the session. Restart it",
    "no_response": "it is off, out of reach or on another channel",
    "timeout": "the session did not end in time and was cancelled",
    "no_valid_msmt": "no frame was valid. Move the boards three metres apart or more",
    "fail": "the exchange broke off. Move the boards three metres apart or more",
    "start_failed": "the tag's driver refuses to start a session",
}
_BY_NOTE = {
    "anchor_found": "Anchor {anchor} is {name}, on channel {channel}.",
    "anchor_lost": "Anchor {anchor} is no longer heard. Each rescan looks for it.",
    "too_many_anchors": "The tag hears {heard} anchors and ranges the strongest {used}. "
    "The anchors setting can choose them.",
    "scan_failed": "The scan failed ({error}). The tag tries again.",
    "start_failed": "The driver refuses to start a session ({error}). "
    "An ESP32-C6 before revision v0.2 can only be a responder, and some later ones too.",
    "wifi_restarted": "After five failures in a row, the tag has restarted its Wi-Fi.",
    "responder_restarted": "The responder has restarted its Wi-Fi ({error}).",
    "no_time_to_sleep": "A sweep takes longer than period_s, so the tag cannot sleep. "
    "Raise period_s.",
    "shared_name": "Several anchors are named {name}, so the position does without them. "
    "Name them by their MACs, and flash again.",
    "no_distance": "A session with {anchor} gave no distance ({reason}).",
}
_FOR_ROOM = (
    "Train a smaller one. Or flash it with `bytecode`, which needs no executable RAM, or with "
    "`new_image`, whose frozen firmware leaves more heap than files do. A tag that stays on its "
    "cable gains 9 KB from `set` uplink=off."
)
_BY_SITE_FAULT = {
    NO_ROOM: "Flash a smaller model or none (`builtin`), a site with fewer anchors, or for a tag "
    "that stays on its cable `set` uplink=off",
    "it needs ranges": "For RSSI, fit one with `ftmkit locate fit --method cascade --inputs rssi`",
}
NO_POSITION = (
    "The tag hears none of its site's anchors, so it has no position. Are they on and in "
    "reach, and does the site have their MACs or their networks' names?"
)


class _Fields(dict[str, object]):
    def __missing__(self, key: str) -> str:
        return "unknown"


def introduction(hello: Hello) -> str:
    fields = _Fields(hello)
    if hello.get("role") == "responder":
        set_up = "channel {channel}, {bandwidth_mhz} MHz, offset {offset_cm} cm"
        return ("Responder {name} ({mac}), " + set_up).format_map(fields)
    slow = ", features as bytecode" if hello.get("features") == "bytecode" else ""
    site = ", site {site}" * ("site" in hello)
    site += ", wakes every {period_s} s" * ("battery" in hello)
    return ("Board {board}, firmware {version}, model {model}" + site).format_map(fields) + slow


def faults(hello: Hello) -> dict[str, str]:
    """The errors that a board reports, each under the name of a check of `ftmkit doctor`."""
    found = {}
    if hello.get("version", VERSION) != VERSION:
        found["firmware"] = (
            f"The board has firmware {hello['version']} and this ftmkit is {VERSION}. "
            "`ftmkit flash` makes them the same."
        )
    if hello.get("image", FTM_API) != FTM_API:
        found["FTM support"] = (
            "The board's image is of another version of ftmkit, so it reports RSSI only. "
            "Run `make flash`."
        )
    if "settings_error" in hello:
        found["settings"] = (
            f"The board uses defaults for some of its settings: {spoken(hello['settings_error'])}. "
            "`ftmkit flash` writes them anew, and its `--set` changes one."
        )
    if "model_error" in hello:
        fault = spoken(hello["model_error"])
        remedy = _FOR_ROOM if fault == NO_ROOM else "Flash it again with `model`."
        found["model"] = f"The board cannot use its model: {fault}. It ranges without. {remedy}"
    elif hello.get("radio") == "rssi" and not hello.get("model", "builtin").startswith(
        ("builtin", "rssi-")
    ):
        found["model"] = (
            f"The board's model, {hello.get('model')}, needs round-trip times and gets none. "
            "Flash one from `ftmkit train --features rssi`."
        )
    if "site_error" in hello:
        fault = spoken(hello["site_error"])
        remedy = _BY_SITE_FAULT.get(fault, "Flash it again with `site` or `anchors`")
        found["site"] = (
            f"The board cannot use its site: {fault}. It ranges, but gives no position. "
            f"{remedy}, or take it off with `ftmkit flash --no-site`."
        )
    if "responder_error" in hello:
        found["responder"] = (
            f"The responder is off the air: {spoken(hello['responder_error'])}. "
            "Run `ftmkit flash --new-image`."
        )
    return found


def of_note(note: Note) -> str:
    if note.get("text") != "no_responders":
        return _BY_NOTE.get(note.get("text", ""), "{text}").format_map(_Fields(note))
    if int(note.get("unflagged", 0)):
        return (
            "The board hears an anchor whose responder flag is not set. Flash that one with "
            "`role` responder; in your own firmware, set ap.ftm_responder."
        )
    if int(note.get("filtered", 0)):
        return (
            f"The board hears no anchor, but {note['filtered']} that its filter leaves out, "
            f"such as {note.get('such_as')}. "
            "To use them: ftmkit flash --set anchors=NAME,MAC or --set 'anchors=*'"
        )
    return "The board hears no FTM responder. Is one powered and in reach?"


def of_failure(row: Session) -> str:
    cause = _BY_STATUS.get(row["status"], "the session failed")
    return f"{row['status']} from {row.get('anchor', 'the anchor')}: {cause}."


def spoken(word: object) -> str:
    """A field's value as text: a serial line has `_` for each space."""
    return str(word).replace("_", " ").replace("  ", ", ")
