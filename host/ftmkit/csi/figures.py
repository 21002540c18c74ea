"""What is found in a capture, as JSON and as tables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import UserError
from ..report.table import Table
from ..text import counted, printable
from .angles import Angle, Sighting, angle_at, angles_of, sighting_of
from .arrays import subarrays_of
from .calibration import Calibration
from .capture import Capture
from .quality import FLAGS, quality_of

Figures = dict[str, Any]

NO_ANSWER = "weak", "deaf"  # the flags of a capture whose angle would be random

_COLUMNS = "file", "path", "power, dB", "delay, ns", "angle", "elevation", "or", "SNR, dB", "flag"
_REMARKS = {"or": "to antennas this far apart, that direction looks the same"} | FLAGS


class PathSummary(NamedTuple):
    about: str
    figures: Figures
    table: Table
    sighting: Sighting
    number: int  # of the sub-array, from 0


def path_summary(
    capture: Capture, calibration: Calibration | None, subarray: int | None
) -> PathSummary:
    """The paths at `subarray`, which counts from 1, or else at the middle one."""
    sighting, figures = sighting_of(capture, calibration), capture_figures(capture)
    if (flag := figures["flag"]) in NO_ANSWER:
        raise UserError(f"{capture.name} is {flag}: {FLAGS[flag]}.")
    count, number = len(sighting.direct), subarray - 1 if subarray else sighting.subarrays.middle
    if number >= count:
        have = counted(count, "sub-array")
        raise UserError(f"{capture.name} has {have}, so there is no {subarray}.")
    paths = path_figures(sighting, number)
    table = path_table(paths, "Paths" + f" at sub-array {number + 1} of {count}" * (count > 1))
    about = (
        f"{printable(capture.name)}: {counted(figures['packets'], 'packet')} on "
        f"{counted(len(capture.antennas_m), 'antenna')}. SNR {figures['snr_db']:.0f} dB, "
        f"effective {figures['effective_snr_db']:.0f} dB."
    )
    about += f" It is {flag}: {FLAGS[flag]}." if flag else ""
    figures = {"file": capture.name, **figures, "subarray": number + 1, "paths": paths}
    return PathSummary(about, figures, table, sighting, number)


def capture_figures(capture: Capture) -> Figures:
    quality = quality_of(capture)
    return {
        "packets": len(capture.csi),
        "dropped": capture.dropped,
        "snr_db": round(quality.snr_db, 1),
        "effective_snr_db": round(quality.effective_snr_db, 1),
        "flag": quality.flag,
    }


def angle_figures(capture: Capture, calibration: Calibration | None, method: str) -> Figures:
    angles, subarrays = angles_of(capture, calibration, method), subarrays_of(capture.antennas_m)
    if (about := capture_figures(capture))["flag"] in NO_ANSWER:
        unknown: Figures = {"angle_deg": None, "ambiguous": False, "alternatives": []}
        return {"file": capture.name} | unknown | about
    each = [
        {"centre_m": (centre_m.round(4) + 0).tolist()} | _of_angle(angle)
        for centre_m, angle in zip(subarrays.centres_m, angles, strict=True)
    ]
    figures = {"file": capture.name} | _of_angle(angles[subarrays.middle]) | about
    return figures | ({"subarrays": each} if each[1:] else {})


def path_figures(sighting: Sighting, number: int) -> list[Figures]:
    """The paths at one sub-array, the strongest first."""
    capture, subarrays, paths, direct = sighting
    found = []
    for path in range(np.count_nonzero(paths.amplitudes[number])):
        is_direct = bool(path == paths.direct[number])
        sines = direct[number, :2] if is_direct else paths.sines[number, path]
        angle = angle_at(sines, subarrays, capture.wavelength_m)
        power_db = round(float(20 * np.log10(abs(paths.amplitudes[number, path]))), 2)
        delay_ns = round(float(paths.delays_s[number, path] * 1e9), 2)
        figures = {"direct": is_direct, "power_db": power_db, "delay_ns": delay_ns}
        found.append(figures | (_of_angle(angle) if len(capture.antennas_m) > 1 else {}))
    return found


def angle_table(found: Sequence[Figures]) -> Table:
    rows = [
        {"file": printable(each["file"])}
        | _angle_cells(each)
        | {"SNR, dB": f"{each['snr_db']:.0f}", "flag": each["flag"] or ""}
        for each in found
    ]
    many = any("subarrays" in each for each in found)
    middle = ["At the middle sub-array of the first panel. `json` has them all."] * many
    return _table("Angle of arrival in degrees", rows, middle)


def path_table(paths: Sequence[Figures], title: str) -> Table:
    direct = next(each for each in paths if each["direct"])
    rows = [
        {
            "path": "direct" if each["direct"] else "echo",
            "power, dB": f"{each['power_db'] - direct['power_db']:z.1f}",
            "delay, ns": f"{each['delay_ns'] - direct['delay_ns']:z.1f}",
        }
        | _angle_cells(each)
        for each in paths
    ]
    return _table(title, rows, ["Powers and delays are counted from the direct path's."])


def _of_angle(angle: Angle) -> Figures:
    figures: Figures = {"angle_deg": round(angle.azimuth_deg, 2) + 0}
    aliases = [{"angle_deg": round(azimuth, 2)} for azimuth, _ in angle.aliases_deg]
    if angle.elevation_deg is not None:
        figures["elevation_deg"] = round(angle.elevation_deg, 2) + 0
        for alias, (_, elevation) in zip(aliases, angle.aliases_deg, strict=True):
            alias["elevation_deg"] = round(elevation, 2)
    return figures | {"ambiguous": bool(aliases), "alternatives": aliases}


def _angle_cells(figures: Figures) -> dict[str, str]:
    names = {"angle_deg": "angle", "elevation_deg": "elevation"}
    aliases = [
        " at elevation ".join(f"{degrees:z.0f}" for degrees in each.values())
        for each in figures.get("alternatives", ())
    ]
    cells = {n: f"{figures[key]:z.1f}" for key, n in names.items() if figures.get(key) is not None}
    return cells | {"or": ", ".join(aliases)}


def _table(title: str, rows: Sequence[Mapping[str, str]], remarks: list[str]) -> Table:
    """Without the columns that are empty."""
    header = [name for name in _COLUMNS if any(row.get(name) for row in rows)]
    lines = [[row.get(name, "") for name in header] for row in rows]
    shown = {*header, *(row.get("flag") for row in rows)}
    legend = [f"{name}: {meaning}." for name, meaning in _REMARKS.items() if name in shown]
    return Table(title, header, lines, remarks + legend)
