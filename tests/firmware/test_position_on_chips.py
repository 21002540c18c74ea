"""Positions in single precision, on 32-bit Xtensa and RISC-V, against the host's."""

import pytest

from ftmkit import datasets
from ftmkit.positioning.geometry import Geometry
from support.tag_sites import cascade_of
from tag_position import largest_difference_m, on_chip, on_host, ring, simulated, spread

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


def assert_as_the_host(chip, locator, rows):
    tags, hosts = on_chip(chip, locator, rows), on_host(locator, rows)
    assert largest_difference_m(tags, hosts) < 0.05
    for tag, host in zip(tags, hosts, strict=True):
        assert (tag.anchors, tag.flag) == (host.anchors, host.flag)
    radii_m = [fix.uncertainty_m for fix in hosts]
    assert [fix.uncertainty_m for fix in tags] == pytest.approx(radii_m, abs=0.05, nan_ok=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_multilateration_of_simulated_ranges(layout, chip):
    assert_as_the_host(chip, Geometry(LAYOUTS[layout]), simulated(LAYOUTS[layout], 10))


@pytest.mark.parametrize("room", ["lecture", "office", "corridor"])
def test_both_methods_on_real_ranges(room, chip, dataset):
    folder = dataset("rtt-feng-3rooms").parent
    rows = [row for row in datasets.rows_of("rtt-feng-3rooms", folder) if row["run"] == room]
    anchors = datasets.anchors_of("rtt-feng-3rooms", folder)
    for locator in (Geometry(anchors), cascade_of(spread(rows, 1000), anchors)):
        assert_as_the_host(chip, locator, spread(rows, 40))


def test_the_cascade_on_real_rssi(chip, dataset):
    folder = dataset("flat-ble").parent
    rows, anchors = datasets.rows_of("flat-ble", folder), datasets.anchors_of("flat-ble", folder)
    assert_as_the_host(chip, cascade_of(rows, anchors), spread(rows, 100))
