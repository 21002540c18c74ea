"""The report: one HTML page that needs no other file and no script."""

import warnings
from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Template
from matplotlib.figure import Figure

from .. import __version__
from ..ranging import setups
from ..ranging.evaluate import Evaluation
from .plots import PLOTS, Absent
from .tables import tables_of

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


def page_of(found: Evaluation) -> str:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plots = [(title, *_drawn(title, found)) for title in PLOTS]
    page: str = Template(source, autoescape=True, trim_blocks=True).render(
        tables=tables_of(found),
        plots=plots,
        set_up=setups.described(found.examples.set_up),
        mixture=setups.mixture(found.examples.set_up),
        version=__version__,
    )
    return page


def _drawn(title: str, found: Evaluation) -> tuple[str, str | None]:
    """The caption, and the image as base64."""
    figure, image = Figure(figsize=(6, 4), layout="constrained"), BytesIO()
    try:
        caption = PLOTS[title](figure.subplots(), found)
    except Absent as reason:
        return str(reason), None
    figure.savefig(image, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return caption, b64encode(image.getvalue()).decode()
