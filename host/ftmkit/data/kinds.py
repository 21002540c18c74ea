"""What kind of file a path holds, so that an output overwrites only one of the same kind."""

import re
from functools import partial
from pathlib import Path

from ..errors import UserError
from . import layout
from .table import is_header, simplified
from .text_files import text_of

_COLUMNS = {  # those that each kind needs, and those that it may have
    "anchors file": (
        {"anchor", "x_m", "y_m"},
        {"z_m", "uncertainty_m", "latitude", "longitude", "note"},
    ),
    "rooms file": ({"room", "x_m", "y_m"}, {"z_m"}),
}
_SUFFIXES = {"table": ".csv", "model": ".json", "page": ".html", "bug report": ".md"}
_SIGNS = {
    **{k: rf'(?s)^\s*{{.*"ftmkit-{k}"' for k in ("model", "site", "csi-site", "calibration")},
    "recording of positions": "^.*est_x_m.*recorded_at",
    "table of positions": "^.*est_x_m",
    "page": "(?i)^<!doctype html",
    "bug report": "^# ftmkit doctor",
}


def kind_of(path: Path) -> str | None:
    text = text_of(path, 1_000_000)
    if signs := [kind for kind, sign in _SIGNS.items() if re.match(sign, text)]:
        return signs[0]
    if layout.with_header(text, is_header):
        return "table"
    for kind, columns in _COLUMNS.items():
        if layout.with_header(text, partial(_has_only, *columns)):
            return kind
    if re.search(r"seq=\d|wifi:|FTM E", text):
        return "log"
    return layout.guessed(text) and "log or table of another kind"


def require_kind(path: Path, wanted: str) -> None:
    """Refuse a file of another kind. An unrecognised one needs the right suffix, or none."""
    if not path.is_file() or not path.stat().st_size or (kind := kind_of(path)) == wanted:
        return
    if kind or wanted not in _SUFFIXES or path.suffix.lower() not in ("", _SUFFIXES[wanted]):
        what = re.sub("a (?=a)", "an ", f"a {kind}" if kind else f"not a {wanted}")
        raise UserError(f"{path} is {what}, and would be lost. Give the output another name.")


def _has_only(needed: set[str], optional: set[str], titles: list[str]) -> bool:
    return {*map(simplified, titles)} - optional == needed
