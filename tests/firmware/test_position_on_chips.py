"""Positions on 32-bit Xtensa and RISC-V, against the host's."""

import pytest

from ftmkit import datasets
from ftmkit.positioning.geometry import Geometry
from support.tag_sites import cascade_of
from tag_position import (
    code_bytes,
    cost,
    on_chip,
    on_host,
    real_walks,
    ring,
    simulated,
    spread,
    walk,
)

pytestmark = pytest.mark.targets

MACS = [*ring(20)]
LAYOUTS = {
    "3-D": ring(6, 3),
    "3-D with three anchors": ring(3, 3),
    "below ground": {mac: (x, y, z - 7.3) for mac, (x, y, z) in ring(5, 3).items()},
    "a map's coordinates": {
        mac: (x + 512_345.6, y + 5_712_345.6) for mac, (x, y) in ring(4).items()
    },
    "in a line": {mac: (4 * i, 3 * i) for i, mac in enumerate(MACS[:4])},
    "two": {MACS[0]: (0, 0), MACS[1]: (7, 2)},
    "one": {MACS[0]: (3, 4)},
    "more than are used": ring(20),
}


def assert_as_the_host(chip, locator, rows, track=False, native=True):
    assert on_chip(chip, locator, rows, track, native) == on_host(locator, rows, track)


def assert_near_the_host(chip, site, rows):
    """The radio rounds a cascade's ranges to centimetres, and the host scales its uncertainty."""
    for tag, host in zip(on_chip(chip, site, rows), on_host(site, rows), strict=True):
        assert tag == pytest.approx(host, abs=0.02)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fixes_and_tracks_of_simulated_ranges(layout, chip):
    geometry, rows = Geometry(LAYOUTS[layout]), simulated(LAYOUTS[layout], 10)
    assert_as_the_host(chip, geometry, rows)
    jumps = [row | {"time_s": row["scan"] ** 2 / 2 + n / 8} for n, row in enumerate(rows)]
    for native in (True, False):
        assert_as_the_host(chip, geometry, jumps, True, native)


def test_the_tracks_of_real_walks(chip, dataset):
    dataset("carleton")
    for _, geometry, rows in real_walks(dataset("intel-office").parent):
        assert_as_the_host(chip, geometry, rows[:1500], track=True)


@pytest.mark.parametrize("chip", ["xtensawin"], indirect=True)
def test_the_tracker_keeps_to_its_instructions_and_its_executable_ram(chip):
    """The emulator counts, so this does not depend on the machine."""
    assert code_bytes(chip) <= 6 * 1024
    for count, most in ((4, 275_000), (16, 2_000_000)):
        anchors = ring(count)
        assert max(cost(chip, Geometry(anchors), simulated(anchors, 5))[0]) <= most
        assert max(cost(chip, Geometry(anchors), walk(anchors, 5), True)[0][count:]) <= 50_000


@pytest.mark.parametrize("room", ["lecture", "office", "corridor"])
def test_both_methods_on_real_ranges(room, chip, dataset):
    folder = dataset("rtt-feng-3rooms").parent
    rows = [row for row in datasets.rows_of("rtt-feng-3rooms", folder) if row["run"] == room]
    anchors = datasets.anchors_of("rtt-feng-3rooms", folder)
    assert_as_the_host(chip, Geometry(anchors), spread(rows, 40))
    assert_near_the_host(chip, cascade_of(spread(rows, 1000), anchors), spread(rows, 40))


def test_the_cascade_on_real_rssi(chip, dataset):
    folder = dataset("flat-ble").parent
    rows, anchors = datasets.rows_of("flat-ble", folder), datasets.anchors_of("flat-ble", folder)
    assert_near_the_host(chip, cascade_of(rows, anchors), spread(rows, 100))
