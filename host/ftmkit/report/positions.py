"""Positions beside the truth: figures, a table, a map and the errors' distribution."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from .. import __version__
from ..anchors import Position
from ..data.messages import PositionRow
from ..positioning.survey import Floats
from ..text import printable
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 1500
_FEW_POINTS = 200
_MOST_NAMES = 24
_MOST_RUNS = 10
_COLOURS = ["#0060a8", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#5d3a9b", "#e69f00", "#402000"]


class Located(NamedTuple):
    """x and y of each scan that has an estimate. What is not known is NaN."""

    estimates: Floats
    truths: Floats
    uncertainties_m: Floats

    @classmethod
    def of_rows(cls, positions: Sequence[PositionRow]) -> Self:
        names = ("est_x_m", "est_y_m", "x_m", "y_m", "uncertainty_m")
        found = [[row.get(name, np.nan) for name in names] for row in positions if "est_x_m" in row]
        table = np.array(found, dtype=float).reshape(-1, len(names))
        table[["error_m" not in row for row in positions if "est_x_m" in row], 2:4] = np.nan
        return cls(table[:, :2], table[:, 2:4], table[:, 4])

    @classmethod
    def of_arrays(cls, estimates: Floats, truths: Floats) -> Self:
        return cls(estimates[:, :2], truths[:, :2], np.full(len(truths), np.nan))

    @property
    def errors_m(self) -> Floats:
        """Of those with a truth."""
        errors_m = np.linalg.norm(self.estimates - self.truths, axis=1)
        return np.asarray(errors_m[~np.isnan(errors_m)])

    def figures(self) -> dict[str, Any]:
        if not len(errors_m := self.errors_m):
            return {"compared": 0}
        radii_m = self.uncertainties_m[~np.isnan(self.truths).any(axis=1)]
        return {
            "compared": len(errors_m),
            "mean_m": float(errors_m.mean()),
            "median_m": float(np.median(errors_m)),
            "p90_m": float(np.quantile(errors_m, 0.9)),
            "coverage": None if np.isnan(radii_m).any() else float(np.mean(errors_m <= radii_m)),
        }


def by_run(positions: Sequence[PositionRow]) -> dict[str, Located]:
    """Each run, where there are a few, and then all together."""
    runs = [*dict.fromkeys(row.get("run", "") for row in positions)]
    each = {
        f"run {run}": Located.of_rows([row for row in positions if row.get("run", "") == run])
        for run in (runs if 1 < len(runs) <= _MOST_RUNS else ())
    }
    return each | {"all": Located.of_rows(positions)}


def table_of(
    title: str,
    found: Mapping[str, Located],
    remarks: Sequence[str] = (),
    noun: str = "scan",
    digits: int = 2,
) -> Table:
    lines = []
    for name, each in found.items():
        if (figures := each.figures())["compared"]:
            lengths = [f"{figures[key]:.{digits}f}" for key in ("mean_m", "median_m", "p90_m")]
            covered = [] if figures["coverage"] is None else [f"{figures['coverage']:.0%}"]
            lines.append([printable(name), f"{figures['compared']:,}", *lengths, *covered])
    header = ["", f"{noun}s", "mean", "median", "90%", "covered"][: len(lines[0])]
    covered = ["covered: the truth lay within uncertainty_m."] * ("covered" in header)
    return Table(title, header, lines, [*covered, *remarks])


def page_of(
    about: str,
    tables: Sequence[Table],
    found: Mapping[str, Located],
    anchors: Mapping[str, Position],
    noun: str = "scan",
) -> str:
    """The map shows the last of `found`."""
    from .page import page  # matplotlib

    plots = {
        "Map": partial(_map, located=[*found.values()][-1], anchors=anchors, noun=noun),
        "Distribution of the errors": partial(_ecdf, found=found, noun=noun),
    }
    about += f" Computed on the host by ftmkit {__version__}."
    return page("ftmkit positions", about, tables, plots)


def _map(axes: "Axes", located: Located, anchors: Mapping[str, Position], noun: str) -> str:
    from matplotlib.collections import LineCollection

    some = np.random.default_rng(0).permutation(len(located.truths))[:_MOST_POINTS]
    estimates, truths = located.estimates[some], located.truths[some]
    size = 3 if len(some) > _FEW_POINTS else 8
    axes.plot(*estimates.T, ".", ms=size, alpha=0.6, mew=0, color=_COLOURS[0], label="estimate")
    if compared := len(located.errors_m):
        joins = [*np.stack([estimates, truths], axis=1)]
        axes.add_collection(
            LineCollection(joins, colors="#a0a4aa", lw=size / 10, alpha=0.6, zorder=1)
        )
        axes.plot(*truths.T, ".", ms=size, mew=0, color="black", label="truth")
    if anchors:
        places = np.array([at[:2] for at in anchors.values()])
        axes.plot(*places.T, "^", color=_COLOURS[1], label="anchor")
    for name, (x, y, *_) in anchors.items() if len(anchors) <= _MOST_NAMES else ():
        text = printable(name)[:20]
        axes.annotate(text, (x, y), (0, 6), textcoords="offset points", ha="center", size=7)
    axes.set(xlabel="x, m", ylabel="y, m")
    axes.set_aspect("equal", "datalim")
    axes.margins(0.08)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    sample = f" A sample of {len(some):,} is shown." * (len(some) < len(located.truths))
    return f"A dot for each {noun}{', joined to its true place' * bool(compared)}.{sample}"


def _ecdf(axes: "Axes", found: Mapping[str, Located], noun: str) -> str:
    from .page import Absent

    errors_m = {name: each.errors_m for name, each in found.items() if len(each.errors_m)}
    if not errors_m:
        raise Absent("The data have no true positions, in x_m and y_m.")
    shares = np.linspace(0, 1, 201)
    for number, (name, each) in enumerate(reversed(errors_m.items())):
        colour, width = _COLOURS[number % len(_COLOURS)], 1.2 if number else 3
        axes.plot(np.quantile(each, shares), shares, c=colour, lw=width, label=printable(name)[:40])
    widest_m = max(1.4 * np.quantile(each, 0.9) for each in errors_m.values())
    axes.set(xlabel="Position error, m", ylabel=f"Share of the {noun}s", ylim=(0, 1))
    axes.set_xlim(0, max(widest_m, 0.01))
    axes.legend(loc="lower right")
    return f"The share of {noun}s within each error. Further left is better."
