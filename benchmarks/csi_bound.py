"""The errors on one simulated plane wave, against the Cramér-Rao bound."""

import numpy as np

from ftmkit.csi.angles import directions_of, sighting_of
from ftmkit.csi.arrays import degrees_of
from ftmkit.csi.capture import LIGHT_M_S, Capture, Floats, line_of
from ftmkit.csi.simulation import HALF_WAVE_M, WIFI_HZ

_ROW_M = line_of(4, HALF_WAVE_M)
ARRAYS = {
    "line of 3": line_of(3, HALF_WAVE_M),
    "line of 8": line_of(8, HALF_WAVE_M),
    "4 by 4": np.vstack([np.add(_ROW_M, [0, 0, z_m]) for z_m in _ROW_M[:, 0]]),
}


def _radians(antennas_m: Floats, wave: Floats) -> Floats:
    """The phases of a wave with an azimuth and an elevation in degrees, and a delay in ns."""
    azimuth, elevation = np.radians(wave[:2])
    direction = [np.cos(elevation) * np.sin(azimuth), 0, np.sin(elevation)]
    ahead_s = antennas_m @ direction / LIGHT_M_S
    return np.asarray(2 * np.pi * (ahead_s[:, None] - wave[2] * 1e-9) * WIFI_HZ)


def ratios(antennas_m: Floats, snr_db: float, trials: int) -> dict[str, float]:
    """The root mean square errors over their bounds, for waves from all over the front."""
    random, noise = np.random.default_rng(0), 10 ** (-snr_db / 10)
    unknown = [0, 1, 2] if antennas_m[:, 2].any() else [0, 2]
    errors = []
    for _ in range(trials):
        wave = random.uniform([-60, -30, 0], [60, 30, 100]) * np.isin(range(3), unknown)
        radians = _radians(antennas_m, wave)
        slopes = [
            (_radians(antennas_m, wave + 1e-4 * e) - radians) / 1e-4 for e in np.eye(3)[unknown]
        ]
        # The covariance takes out the mean, which is the wave's unknown phase.
        fisher = (
            2 / noise * radians.size * np.cov(np.reshape(slopes, (len(unknown), -1)), bias=True)
        )
        bounds = np.full(3, np.nan)
        bounds[unknown] = np.sqrt(np.diag(np.linalg.inv(fisher)))
        csi = np.exp(1j * radians) + random.normal(0, np.sqrt(noise / 2), (*radians.shape, 2)) @ [
            1,
            1j,
        ]
        capture = Capture(csi[None], WIFI_HZ, antennas_m)
        [direct], [music] = sighting_of(capture, None).direct, directions_of(capture, None)
        found = [*degrees_of(direct[:2]), direct[3], degrees_of(music)[0]]
        errors.append((found - wave[[0, 1, 2, 0]]) / bounds[[0, 1, 2, 0]])
    names = "azimuth", "elevation", "delay", "MUSIC's azimuth"
    sizes = np.sqrt(np.mean(np.square(errors), axis=0)).tolist()
    return {name: size for name, size in zip(names, sizes, strict=True) if size == size}


def main() -> None:
    print("Simulated, one path, 500 trials. SAGE's error over the Cramér-Rao bound:")
    for name, antennas_m in ARRAYS.items():
        for snr_db in 20, 40:
            found = ratios(antennas_m, snr_db, 500)
            print(f"  {name}, {snr_db} dB:", ", ".join(f"{k} {v:.2f}" for k, v in found.items()))
