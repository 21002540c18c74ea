"""A receiver's gain and phase errors, estimated from captures whose direct path is known."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.optimize import least_squares

from ..data import records
from ..errors import UserError
from .capture import LIGHT_M_S, Capture, Complexes, Floats
from .cleaning import aligned, linear_phases
from .peaks import Axis

VERSION = 1
_MAX_ANTENNAS, _MAX_SUBCARRIERS = 256, 1024  # those of a capture that the readers take
_FADING = 4  # references at which a gain is shrunk by half, since fading mimics it
_LEAST_GAIN = 0.1  # of the median. To compensate for less would only amplify the noise

Frequency = Annotated[float, Field(gt=5e7, lt=2e11)]
Gain = Annotated[float, Field(gt=1e-3, lt=1e3)]


class PhaseResponse(records.Record):
    """The receiver's phase response over the subcarriers."""

    iq_gain: float
    iq_phase_rad: float
    iq_skew_ns: float
    delay_ns: float  # the sampling and the timing offset, which look alike
    carrier_rad: float

    def radians(self, offsets_hz: Floats) -> Floats:
        return _phases(np.array([*self.model_dump().values()]), offsets_hz)


class Calibration(records.Record):
    format: Literal["ftmkit-calibration"] = "ftmkit-calibration"
    version: Literal[1] = 1
    references: int
    frequencies_hz: list[Frequency] = Field(min_length=2, max_length=_MAX_SUBCARRIERS)
    antennas_m: list[tuple[float, float, float]] = Field(min_length=1, max_length=_MAX_ANTENNAS)
    switch: list[int] | None
    antenna_rad: list[float]
    antenna_ns: list[float]
    antenna_gains: list[Gain]
    subcarrier_gains: list[Gain]
    bend: PhaseResponse

    @model_validator(mode="after")
    def _fits(self) -> Self:
        by_antenna = self.antenna_rad, self.antenna_ns, self.antenna_gains
        if {*map(len, by_antenna), len(self.switch or self.antennas_m)} != {len(self.antennas_m)}:
            raise ValueError("its lists for the antennas differ in length")
        if len(self.subcarrier_gains) != len(self.frequencies_hz):
            raise ValueError("its lists for the subcarriers differ in length")
        if min(np.diff(self.frequencies_hz)) <= 0 or len({*self.antennas_m}) < len(self.antennas_m):
            raise ValueError("its frequencies do not rise, or two antennas are in one place")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        return records.load(cls, path, "calibration", "ftmkit csi calibrate", {"version": VERSION})

    def save(self, path: Path) -> None:
        records.save(self.model_dump(), path)

    @property
    def blank(self) -> Capture:
        """A capture of this receiver, with no packets."""
        frequencies_hz, antennas_m = np.array(self.frequencies_hz), np.array(self.antennas_m)
        csi = np.zeros((0, len(antennas_m), len(frequencies_hz)), complex)
        switch = None if self.switch is None else np.array(self.switch)
        return Capture(csi, frequencies_hz, antennas_m, "the calibration", switch=switch)

    def applied(self, capture: Capture) -> Capture:
        check_alike(capture, self.blank)
        antennas = self.antenna_gains * np.exp(1j * np.array(self.antenna_rad))
        cables = Axis.of_delays(capture.offsets_hz).waves(np.array(self.antenna_ns) * 1e-9)
        subcarriers = self.subcarrier_gains * np.exp(1j * self.bend.radians(capture.offsets_hz))
        return replace(capture, csi=capture.csi / (antennas[:, None] * cables * subcarriers))


def fit_calibration(references: Sequence[Capture], lengths_m: Floats) -> Calibration:
    """The references are alike and averaged. `lengths_m` is reference by antenna."""
    first, lengths_m = references[0], lengths_m[..., None]
    ratios = np.concatenate([each.csi for each in references])
    ratios *= lengths_m * np.exp(2j * np.pi * lengths_m * first.frequencies_hz / LIGHT_M_S)
    ratios /= np.linalg.norm(ratios, axis=(1, 2), keepdims=True)
    shrinkage = len(references) / (len(references) + _FADING)
    antenna_gains = _gains(np.linalg.norm(ratios, axis=(0, 2))) ** shrinkage
    delays, beams = Axis.of_delays(first.offsets_hz), []
    antenna_rad, antenna_s = np.zeros((2, len(antenna_gains)))
    for group in first.groups:
        heard = ratios[:, group] / antenna_gains[group, None]
        weights = np.linalg.eigh(np.tensordot(heard, heard.conj(), ((0, 2), (0, 2))))[1][:, -1]
        beams.append(beam := weights.conj() @ heard)
        lines, antenna_s[group] = linear_phases(np.einsum("rak,rk->ak", heard, beam.conj()), delays)
        antenna_rad[group] = np.angle(lines[:, 0] * delays.waves(-antenna_s[group])[:, 0])
    response = aligned(np.concatenate(beams)[:, None], delays).mean(axis=(0, 1))
    return Calibration(
        references=len(references),
        frequencies_hz=first.frequencies_hz.tolist(),
        antennas_m=first.antennas_m.tolist(),
        switch=None if first.switch is None else first.switch.tolist(),
        antenna_rad=antenna_rad.round(6).tolist(),
        antenna_ns=(antenna_s * 1e9).round(6).tolist(),
        antenna_gains=antenna_gains.round(6).tolist(),
        subcarrier_gains=_gains(abs(response)).round(6).tolist(),
        bend=_fit_response(response, first.offsets_hz),
    )


def check_alike(capture: Capture, other: Capture) -> None:
    def band(each: Capture) -> str:
        span = f"{np.ptp(each.frequencies_hz) / 1e6:.4g} MHz at {each.carrier_hz / 1e9:.4g} GHz"
        return f"{len(each.antennas_m)} antennas and {each.csi.shape[2]} subcarriers in {span}"

    if capture.csi.shape[1:] != other.csi.shape[1:] or not np.allclose(
        capture.frequencies_hz, other.frequencies_hz, rtol=0, atol=1e3
    ):
        cause = f"{capture.name} has {band(capture)}, and {other.name} {band(other)}"
    elif not np.allclose(capture.antennas_m, other.antennas_m, rtol=0, atol=1e-4):
        cause = f"The antennas of {capture.name} are not where those of {other.name} are"
    elif [*map(list, capture.groups)] != [*map(list, other.groups)]:
        cause = f"The antennas of {capture.name} are not switched as those of {other.name} are"
    else:
        return
    raise UserError(f"{cause}. A calibration holds for one array on one channel.")


def iq_phase(offsets_hz: Floats, gain: float, phase_rad: float, skew_s: float) -> Floats:
    """The phase error that IQ imbalance gives each subcarrier."""
    turned = 2 * np.pi * offsets_hz * skew_s
    return np.unwrap(np.arctan2(gain * np.sin(turned + phase_rad), np.cos(turned)))


def _gains(sizes: Floats) -> Floats:
    return np.asarray(np.clip(sizes / np.median(sizes[sizes > 0]), _LEAST_GAIN, 1 / _LEAST_GAIN))


def _phases(parameters: Floats, offsets_hz: Floats) -> Floats:
    gain, phase_rad, skew_ns, delay_ns, carrier_rad = parameters
    line = carrier_rad - 2 * np.pi * offsets_hz * delay_ns * 1e-9
    return np.asarray(iq_phase(offsets_hz, gain, phase_rad, skew_ns * 1e-9) + line)


def _fit_response(response: Complexes, offsets_hz: Floats) -> PhaseResponse:
    """By Levenberg-Marquardt, from several starts, as the IQ term has many minima."""
    delays = Axis.of_delays(offsets_hz)
    line = delays.peaks(response[None]) * delays.radians
    radians = line + np.unwrap(np.angle(response * np.exp(-1j * line)))
    span_ns = delays.cell * 1e9

    def residuals(parameters: Floats) -> Floats:
        # A weak prior settles what the data leave open, as where the phase is linear.
        prior = 1e-3 * (parameters[:3] - [1, 0, 0]) / [1, 1, span_ns]
        return np.append(_phases(parameters, offsets_hz) - radians, prior)

    fits = []
    for gain, skew_ns in product((0.5, 2), span_ns * np.array([0.2, 0.5])):
        rest = radians - iq_phase(offsets_hz, gain, 0, skew_ns * 1e-9)
        start = [gain, 0, skew_ns, *np.polyfit(delays.radians * 1e-9, rest, 1)]
        fits.append(least_squares(residuals, start, method="lm", max_nfev=200))
    best = min(fits, key=lambda fit: fit.cost).x
    return PhaseResponse(**dict(zip(PhaseResponse.model_fields, best.tolist(), strict=True)))
