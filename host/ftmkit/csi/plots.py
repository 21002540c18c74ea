"""A page on one capture: its angle spectrum, its delay profile and its paths."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import __version__
from ..report.page import Absent, Plot, page
from ..report.table import Table
from .angles import Sighting
from .arrays import degrees_of
from .capture import Floats
from .figures import Figures, path_figures
from .music import Music
from .peaks import Axis
from .sage import STOP_DB

_BLUE, _ORANGE, _GREY = "#0060a8", "#d55e00", "#7a8088"
_ONE_ANTENNA = "One antenna tells no angle."


def page_of(about: str, tables: Sequence[Table], sighting: Sighting, number: int) -> str:
    """`number` is that of the sub-array, from 0."""
    paths = path_figures(sighting, number)
    direct = next(each for each in paths if each["direct"])
    shown: dict[str, Any] = {"sighting": sighting, "number": number, "direct": direct}
    plots: dict[str, Plot] = {
        "Angle spectrum": partial(_spectrum, **shown),
        "Delay profile": partial(_profile, paths=paths, **shown),
        "Paths": partial(_paths, paths=paths, direct=direct),
    }
    if len(sighting.direct) > 1:
        plots["The direct path at each sub-array"] = partial(_along, sighting=sighting)
    about += f" Computed on the host by ftmkit {__version__}."
    return page("ftmkit channel state", about, tables, plots)


def _spectrum(axes: Axes, sighting: Sighting, number: int, direct: Figures) -> str:
    if "angle_deg" not in direct:
        raise Absent(_ONE_ANTENNA)
    capture, subarrays = sighting.capture, sighting.subarrays
    subarrays = subarrays._replace(members=subarrays.members[[number]])
    degrees, up = np.linspace(-90, 90, 1441), np.clip(sighting.direct[number, 0], -1, 1)
    sines = np.column_stack([degrees * 0 + up, np.sqrt(1 - up**2) * np.sin(np.radians(degrees))])
    waves = subarrays.steering(sines, capture.wavelength_m).reshape(len(sines), -1)
    beams = np.linalg.norm(waves.conj() @ capture.csi[0, subarrays.members.ravel()], axis=1)
    axes.plot(degrees, _db(beams**2), c=_GREY, lw=1, label="beam")
    axes.plot(degrees, _db(Music(capture, subarrays).spectrum(sines)[0]), c=_BLUE, label="MUSIC")
    axes.axvline(direct["angle_deg"], c=_ORANGE, lw=1, label="SAGE's direct path")
    if aliases := [each["angle_deg"] for each in direct["alternatives"]]:
        axes.vlines(aliases, -45, 2, _ORANGE, "dashed", label="fits as well", lw=1)
    axes.set(xlabel="Angle, degrees", ylabel="dB", xlim=(-90, 90), ylim=(-45, 2))
    axes.set_xticks(range(-90, 91, 30))
    _legend(axes)
    cut = ", at the direct path's elevation" * ("elevation_deg" in direct)
    return f"Where the signal comes from{cut}. The height of a MUSIC peak is no power."


def _profile(
    axes: Axes, sighting: Sighting, number: int, direct: Figures, paths: Sequence[Figures]
) -> str:
    delays = Axis.of_delays(sighting.capture.offsets_hz)
    late_ns = np.array([each["delay_ns"] for each in paths]) - direct["delay_ns"]
    cell_ns = delays.cell * 1e9
    shown_ns = np.linspace(late_ns.min() - 3 * cell_ns, late_ns.max() + 6 * cell_ns, 600)
    back = delays.waves(-(shown_ns + direct["delay_ns"]) * 1e-9)
    csi = sighting.capture.csi[0, sighting.subarrays.members[number].ravel()]
    taper = np.hamming(csi.shape[1])
    powers = np.mean(abs(csi * taper / taper.sum() @ back.T) ** 2, axis=0)
    measured_db = 10 * np.log10(powers + 1e-30) - direct["power_db"]
    axes.plot(shown_ns, measured_db, c=_BLUE, label="measured")
    paths_db = np.array([each["power_db"] for each in paths]) - direct["power_db"]
    axes.vlines(late_ns, -STOP_DB - 15, paths_db, _ORANGE, lw=1)
    axes.plot(late_ns, paths_db, "o", ms=4, c=_ORANGE, label="SAGE's paths")
    axes.set(xlabel="Delay after the direct path, ns", ylabel="dB")
    axes.set_ylim(bottom=-STOP_DB - 15)
    _legend(axes)
    return f"At this bandwidth, paths within {cell_ns:.0f} ns of each other make one peak."


def _paths(axes: Axes, paths: Sequence[Figures], direct: Figures) -> str:
    if "angle_deg" not in direct:
        raise Absent(_ONE_ANTENNA)
    top_db = max(each["power_db"] for each in paths)
    for name, colour in ("direct", _ORANGE), ("echo", _BLUE):
        if some := [each for each in paths if each["direct"] == (name == "direct")]:
            degrees = [each["angle_deg"] for each in some]
            late_ns = [each["delay_ns"] - direct["delay_ns"] for each in some]
            sizes = [15 + 250 * 10 ** ((each["power_db"] - top_db) / 20) for each in some]
            axes.scatter(degrees, late_ns, sizes, colour, alpha=0.8, label=name)
    axes.set(xlabel="Angle, degrees", ylabel="Delay after the direct path, ns", xlim=(-95, 95))
    axes.set_xticks(range(-90, 91, 30))
    axes.margins(y=0.15)
    _legend(axes)
    return "A dot for each path that SAGE finds. The larger, the stronger."


def _along(axes: Axes, sighting: Sighting) -> str:
    azimuths, elevations = degrees_of(sighting.direct[:, :2])
    numbers = np.arange(1, len(azimuths) + 1)
    axes.plot(numbers, azimuths, "o", ms=4, c=_ORANGE, label="angle")
    if sighting.subarrays.steps_m[0]:
        axes.plot(numbers, elevations, "s", ms=4, c=_BLUE, label="elevation")
    axes.set(xlabel="Sub-array", ylabel="Degrees")
    axes.locator_params("x", integer=True)
    _legend(axes)
    return "Each sees the transmitter from its own place, which is what gives a position."


def _db(powers: Floats) -> Floats:
    return np.asarray(10 * np.log10(powers / powers.max() + 1e-12))


def _legend(axes: Axes) -> None:
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, markerscale=0.7
    )
