"""A self-survey for the terminal."""

from pathlib import Path
from typing import Any

from ..positioning.self_survey import SelfSurvey
from ..text import counted, printable
from .table import Table


def figures(found: SelfSurvey) -> dict[str, Any]:
    return vars(found) | {"anchors": found.rows(), "unsure": found.unsure}


def paragraphs(found: SelfSurvey, output: Path) -> list[object]:
    rows = [
        [printable(name), f"{x_m:.2f}", f"{y_m:.2f}", f"{radius_m:.1f}" if radius_m else "given"]
        for name, (x_m, y_m, *_) in found.anchors.items()
        for radius_m in [found.uncertainties_m[name]]
    ]
    table = Table("Anchors", ["Anchor", "x, m", "y, m", "90% within, m"], rows, [])
    sources = [counted(found.places, "place")] * bool(found.places)
    sources += [f"{counted(found.pairs, 'pair')} of anchors"] * bool(found.pairs)
    lines = [f"Wrote {output}, from {' and '.join(sources)}."]
    if found.scale is None:
        lines.append(
            "The scale is the radio's, which indoors often reads a tenth long, or more. Fix it "
            "with --distance A,B,METRES, between two anchors far apart."
        )
    else:
        lines.append(f"The scale is the measured one. The radio reads {found.scale:.2f} x that.")
    if found.may_be_mirrored:
        lines.append(
            "The ranges cannot tell this layout from its mirror image. Lay it over a floor plan "
            "with `ftmkit locate setup`, or give three anchors that are not in a line to --anchors."
        )
    if any(at[2:] for at in found.anchors.values()):
        lines.append("Heights are not found: each new anchor has the median of those given.")
    return [table, "\n".join(lines)]
