"""The heap and the start of a tag on the test board, for docs/measurements.md: `ONLY=starting`."""

import logging

from ftmkit.device import bundle
from ftmkit.flashing.settings import file_of
from ftmkit.positioning.geometry import Geometry
from ftmkit.positioning.on_tag import for_tag
from support.air import Air
from support.hardware import KEYED, started_with
from support.tag_sites import on_air, ring_site
from support.training import tree_at_budget
from tables import header, line
from tag_position import ring, simulated


def measured(files: bundle.Files, anchors: int, image: str) -> str:
    """The heap that it holds after two sweeps, and the look-ups of its start."""
    (air := Air()).access_points = on_air(simulated(ring(anchors), 1))
    files = files | file_of({"rescan_sweeps": 2})
    with started_with(files, air, IMAGE=image, HEAP_BYTES=256 * 1024) as board:
        board.until(lambda: len(board.asked("scan")) > 1)
        _, heap_bytes, look_ups = map(int, board.asked("scan")[1].words)
    return f"{heap_bytes / 1024:.1f} KB; {look_ups}"


def main() -> None:
    logging.disable(logging.WARNING)
    frozen, as_files = bundle.native_files("x86"), bundle.firmware_files("x86")
    tree = bundle.model_files(tree_at_budget()[1], "x86") | KEYED
    header("Heap held; look-ups", "Anchors", "Frozen", "As files")
    for title, anchors, more in (
        ("The firmware", 4, {}),
        ("With its uplink", 4, KEYED),
        ("With that and a tree that fills the default budget", 4, tree),
        ("With that and the tracker", 16, tree | for_tag(Geometry(ring(16, 3))).files),
        ("With that and a cascade", 16, tree | for_tag(ring_site(16, "both")).files),
    ):
        line(
            title,
            str(anchors),
            *(measured(f | more, anchors, "ftmkit") for f in (frozen, as_files)),
        )
    line("The firmware on stock MicroPython", "4", None, measured(as_files, 4, "stock"))


if __name__ == "__main__":
    main()
