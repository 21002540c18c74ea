"""The simulated rooms, arrays and receivers on which the channel-state methods are measured.

A change here changes the test, so none is made to meet a target. Hyperparameters are tuned on
the survey and `TUNING`, never on `TEST`. The papers give no plans of their rooms: those are ours.
"""

from typing import NamedTuple

import numpy as np

from ftmkit.csi.capture import LIGHT_M_S, Floats, line_of
from ftmkit.csi.simulation import Hardware

Span = tuple[float, float]

BOUNCES = 3  # mirror reflections, on ITU-R P.2040's materials
TUNING, TEST = 1, 2  # seeds of the random places


class Block(NamedTuple):
    material: str
    thickness_m: float
    x_m: Span
    y_m: Span
    z_m: Span


class Scene(NamedTuple):
    """The transmitter has an upright dipole, and so has an array that faces no way."""

    blocks: list[Block]
    frequencies_hz: Floats
    antennas_m: Floats
    facing_rad: Floats | None  # of each antenna, which then has 3GPP TR 38.901's patch pattern


def _room(x_m: Span, y_m: Span, height_m: float, walls: list[tuple[str, float]]) -> list[Block]:
    """The walls are at the low and the high x, and the low and the high y."""
    sides = [((x, x), y_m) for x in x_m] + [(x_m, (y, y)) for y in y_m]
    return [
        Block("concrete", 0.2, x_m, y_m, (0, 0)),
        Block("ceiling_board", 0.02, x_m, y_m, (height_m, height_m)),
        *(Block(*wall, *side, (0, height_m)) for wall, side in zip(walls, sides, strict=True)),
    ]


# The laboratory of the massive MIMO paper: KU Leuven's three arrays, in a furnished room.
_BOARD, _BRICK, _GLASS = ("plasterboard", 0.025), ("brick", 0.15), ("glass", 0.008)
_LAB = [
    *_room((-4, 4.5), (-1, 7), 3, [_BOARD, _GLASS, _BRICK, _BOARD]),
    Block("metal", 0.002, (-3.95, -3.45), (3.5, 5.5), (0.01, 1.9)),  # a cabinet
    Block("metal", 0.002, (2.8, 3.6), (-0.9, -0.1), (0.01, 1.8)),  # a rack
    Block("metal", 0.002, (-1, 1), (6.95, 6.95), (0.9, 2.1)),  # a whiteboard
    Block("chipboard", 0.03, (3.6, 4.4), (1, 6), (0.75, 0.75)),  # desks
]
_LAB_HZ = 2.61e9 + 200e3 * (np.arange(100) - 49.5)
_SPACING_M = 0.07
_MIDDLE_M = np.array([0, 2.562])
_SIDE_M = 1.25
_CORNERS_M = np.array([(x, y) for x in (-1.437, 0.187) for y in (1.155, 2.719)])
_LAB_HEIGHT_M = 0.4

# One packet a place, from radios on one clock.
LAB_HARDWARE = Hardware(
    snr_db=20, packets=1, antenna_gain_db=1, cable_ns=0.5, delay_ns=40, jitter_ns=1,
    packet_gain_db=0.2, iq_gain=0.7, iq_phase_rad=0.05, iq_skew_ns=20,
)  # fmt: skip


def _distributed() -> Scene:
    """Eight lines of eight on an octagon, facing its middle."""
    panels, facing_rad = [], np.pi / 2 - np.arange(8) * np.pi / 4
    for rad, radius_m in zip(facing_rad, [2.562, 2.43, 2.522, 2.43] * 2, strict=True):
        inward, along = np.array([np.cos(rad), np.sin(rad)]), [-np.sin(rad), np.cos(rad)]
        panels += [_MIDDLE_M - radius_m * inward + np.outer(line_of(8, _SPACING_M)[:, 0], along)]
    antennas_m = np.column_stack([np.vstack(panels), np.ones(64)])
    return Scene(_LAB, _LAB_HZ, antennas_m, np.repeat(facing_rad, 8))


_AHEAD = np.full(64, np.pi / 2)
_ROWS_M = [np.add(line_of(8, _SPACING_M), [0.07, 0, 1.28 - _SPACING_M * row]) for row in range(8)]
LABS = {
    "distributed": _distributed(),
    "linear": Scene(_LAB, _LAB_HZ, np.add(line_of(64, -_SPACING_M), [0, 0, 1]), _AHEAD),
    "rectangular": Scene(_LAB, _LAB_HZ, np.vstack(_ROWS_M), _AHEAD),
}


def lab_grid(points: int) -> Floats:
    """`points` by `points` in each of four squares, as in the paper."""
    steps_m = np.linspace(0, _SIDE_M, points)
    square_m = np.array([(x, y) for x in steps_m for y in steps_m])
    return _at(_LAB_HEIGHT_M, np.vstack([corner + square_m for corner in _CORNERS_M]))


def lab_places(seed: int) -> Floats:
    """100 at random in each square."""
    within_m = np.random.default_rng(seed).uniform(0, _SIDE_M, (4, 100, 2))
    return _at(_LAB_HEIGHT_M, (_CORNERS_M[:, None] + within_m).reshape(-1, 2))


# The corridor of the paper on switched antennas. Twelve dipoles, half a wavelength apart, stand
# along one wall, and the transmitter is in a strip of 12 by 1.2 m.
_CORRIDOR_HZ = 5.32e9 + 312.5e3 * np.r_[-28:-1:2, -1:28:2, 28]
_CORRIDOR_HEIGHT_M = 1.2
CORRIDOR = Scene(
    [
        *_room((-9, 10), (-0.3, 2.4), 2.8, [_GLASS, _BRICK, _BOARD, _BRICK]),
        Block("metal", 0.002, (2.5, 3.4), (2.38, 2.38), (0.01, 2.1)),  # a fire door
        Block("wood", 0.04, (-4.4, -3.5), (2.38, 2.38), (0.01, 2.1)),
    ],
    _CORRIDOR_HZ,
    np.add(line_of(12, LIGHT_M_S / 5.32e9 / 2), [0, 0, _CORRIDOR_HEIGHT_M]),
    None,
)
# A Wi-Fi card: no packet shares its phase or its timing with another.
CORRIDOR_HARDWARE = Hardware(
    snr_db=20, packets=50, antenna_gain_db=1, cable_ns=0.5, delay_ns=100, jitter_ns=25,
    packet_gain_db=0.5, iq_gain=0.7, iq_phase_rad=0.05, iq_skew_ns=20,
)  # fmt: skip
# The antennas, counted along the line, that the three chains hear at each switch position.
# 3, 6 and 9 antennas are the first positions. The target is judged on `nested`, by the root mean
# square error of the two networks.
WIRINGS = {
    "nested": [(5, 6, 7), (3, 4, 8), (2, 9, 10), (0, 1, 11)],
    "side by side": [(3, 4, 5), (6, 7, 8), (0, 1, 2), (9, 10, 11)],
}


def corridor_survey() -> Floats:
    """20 places, as in the paper."""
    return _at(_CORRIDOR_HEIGHT_M, [(x, y) for x in np.linspace(-6, 6, 10) for y in (0.8, 2.0)])


def corridor_places(seed: int) -> Floats:
    """The paper's nine would give a figure that is mostly chance."""
    places_m = np.random.default_rng(seed).uniform((-6, 0.8), (6, 2.0), (200, 2))
    return _at(_CORRIDOR_HEIGHT_M, places_m)


def _at(height_m: float, places_m: Floats | list[tuple[float, float]]) -> Floats:
    return np.column_stack([places_m, np.full(len(places_m), height_m)])
