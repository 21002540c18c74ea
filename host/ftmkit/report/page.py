"""A report: one HTML page that needs no other file and no script."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Template
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..data.outputs import replacing
from ..errors import log
from .table import Table

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a run's name may hold $
    "svg.fonttype": "none",  # the browser sets the text, and has every script's letters
    "svg.hashsalt": "ftmkit",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e8eb",
    "legend.fontsize": 9,
}


Plot = Callable[[Axes], str]  # draws, and says in a sentence what is to be seen


class Absent(Exception):
    """The data lack what a plot needs."""


def page(
    title: str,
    about: str,
    tables: Sequence[Table],
    plots: Mapping[str, Plot],
    **more: object,
) -> str:
    """`more` may have an opening `verdict`, its `chosen` line, titled `facts`, and `cautions`."""
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn = [(name, *_drawn(plot)) for name, plot in plots.items()]
    text: str = Template(source, autoescape=True, trim_blocks=True).render(
        title=title, about=about, tables=tables, plots=drawn, **more
    )
    return text


def write_page(text: str, path: Path) -> None:
    with replacing(path) as file:
        file.write(text)
    log.info("Wrote %s.", path)


def _drawn(plot: Plot) -> tuple[str, str | None]:
    """The caption, and the image as base64."""
    figure, image = Figure(figsize=(6, 4), layout="constrained"), BytesIO()
    try:
        caption = plot(figure.subplots())
    except Absent as reason:
        return str(reason), None
    figure.savefig(image, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return caption, b64encode(image.getvalue()).decode()
