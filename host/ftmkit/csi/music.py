"""MUSIC, with forward and backward spatial smoothing. Packets and subcarriers are the snapshots."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter

from .arrays import Subarrays
from .capture import Capture, Complexes, Floats
from .peaks import Axis

_WINDOW = 0.75  # of each side, for the smoothing
_SOURCE_DB = 10  # an eigenvalue further below the first counts as noise


class Music:
    """Multipath components are coherent, and the spatial smoothing decorrelates them."""

    def __init__(self, capture: Capture, subarrays: Subarrays) -> None:
        window = tuple(int(np.ceil(_WINDOW * side)) for side in subarrays.members.shape[1:])
        self._window = subarrays._replace(members=subarrays.members[:, : window[0], : window[1]])
        self._wavelength_m = capture.wavelength_m
        covariance = np.tensordot(capture.csi, capture.csi.conj(), ((0, 2), (0, 2)))
        slid = sliding_window_view(subarrays.members, window, axis=(1, 2))
        slid = slid.reshape(len(slid), -1, window[0] * window[1])
        forward = covariance[slid[..., None], slid[..., None, :]].mean(axis=1)
        self._covariances = forward + forward[:, ::-1, ::-1].conj()
        powers, vectors = np.linalg.eigh(self._covariances)
        strong, size = powers > powers[:, -1:] / 10 ** (_SOURCE_DB / 10), powers.shape[1]
        counts = strong.sum(axis=1, keepdims=True).clip(1, size // 2)
        self._signal = vectors * (np.arange(size) >= size - counts)[..., None, :]

    def spectrum(self, sines: Floats) -> Floats:
        """For each sub-array, at each of a list of directions, which may be its own."""
        waves = self._waves(sines)
        in_signal = (abs(waves.conj() @ self._signal) ** 2).sum(axis=-1) / waves.shape[-1]
        return np.asarray(1 / np.maximum(1 - in_signal, 1e-15))

    def strongest(self) -> Floats:
        """The direction of the peak that has the most power, for each sub-array."""
        axes = [Axis.of_sines(each, self._wavelength_m) for each in self._window.places_m]
        grid = np.stack(np.meshgrid(*(axis.grid(8) for axis in axes), indexing="ij"), axis=-1)
        spectra = self.spectrum(flat := grid.reshape(-1, 2)).reshape(-1, *grid.shape[:2])
        is_peak = (spectra == maximum_filter(spectra, (1, 3, 3))).reshape(len(spectra), -1)
        waves = self._waves(flat)
        powers = ((waves.conj() @ self._covariances) * waves).sum(axis=-1).real
        found = flat[(powers * is_peak).argmax(axis=1)]
        steps = np.array([axis.cell / 8 if axis.limit else 0 for axis in axes])
        around = np.unique(steps * (np.indices((5, 5)).reshape(2, -1).T / 2 - 1), axis=0)
        for halving in range(14):
            tried = found[:, None] + around / 2**halving
            found = tried[np.arange(len(found)), self.spectrum(tried).argmax(axis=1)]
        return np.asarray(found)

    def _waves(self, sines: Floats) -> Complexes:
        return self._window.steering(sines, self._wavelength_m).reshape(*sines.shape[:-1], -1)
