"""The plots of positions beside the truth: a map, and the distribution of the errors."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Bbox

from ..learning import Floats, Ints
from ..rooms import Room
from ..text import counted, printable
from .page import Absent
from .rooms import draw_outlines

if TYPE_CHECKING:
    from .positions import Anchors, Located

_MOST_POINTS = 1500
_WORST_POINTS = 100  # that no sample leaves out
_FEW_POINTS = 200
_MOST_NAMES = 24
_CROSSES_ACROSS = 35  # the map. More would merge into a band
_COLOURS = ["#0060a8", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#5d3a9b", "#e69f00", "#402000"]
_OF_ERRORS = ListedColormap(colormaps["YlOrRd"](np.linspace(0.25, 1, 256)))
_BACKING = {"boxstyle": "square,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.7}
_NAME_STYLE: dict[str, Any] = {
    "textcoords": "offset points",
    "ha": "center",
    "size": 7,
    "bbox": _BACKING,
    "zorder": 5,
}


def draw_map(
    located: "Located", anchors: "Anchors", outlines: Sequence[Room], noun: str, axes: Axes
) -> str:
    errors_m = np.linalg.norm(located.estimates - located.truths, axis=1)
    shown = _sample(errors_m)
    unknown, known = shown[np.isnan(errors_m[shown])], shown[~np.isnan(errors_m[shown])]
    area = 5 if len(shown) > _FEW_POINTS else 16
    caption = [f"A dot for each {noun}."]
    if len(unknown):
        label = "estimate, no truth" if len(known) else "estimate"
        _mark(located.estimates[unknown], area, _COLOURS[0], axes, alpha=0.6, label=label)
    if len(known):
        top_m = max(float(np.nanquantile(errors_m, 0.99)), 0.001)  # an outlier would pale the rest
        _draw_errors(located.estimates[known], located.truths[known], top_m, area, axes)
        caption = [f"A dot for each {noun}, joined to its true place."]
        caption += [f"The largest error is {np.nanmax(errors_m):.2f} m."]
    if len(shown) < len(errors_m):
        worst = f", with the {_WORST_POINTS} worst" * bool(len(known))
        caption += [f"A sample of {len(shown):,} is shown{worst}."]
    caption += _draw_lost(located, noun, axes)
    draw_outlines(outlines, axes)
    if anchors:
        places = np.array([at[:2] for at in anchors.values()])
        _mark(places, 60, "black", axes, marker="^", ec="white", lw=1, label="anchor", zorder=5)
    axes.set(xlabel="x, m", ylabel="y, m")
    axes.set_aspect("equal", "datalim")
    axes.margins(0.08)
    if axes.get_legend_handles_labels()[0]:
        style = {"frameon": False, "handletextpad": 0.1, "columnspacing": 1}
        legend = axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, **style)
        for handle in legend.legend_handles:
            handle.set(sizes=[40])  # type: ignore[union-attr]
    _name_anchors(anchors if len(anchors) <= _MOST_NAMES else {}, axes)
    return " ".join(caption)


def _mark(
    places: Floats, area: Floats | float, colour: Floats | str, axes: Axes, **style: Any
) -> PathCollection:
    style.setdefault("lw", 0)
    return axes.scatter(places[:, 0], places[:, 1], area, colour, **style)


def _sample(errors_m: Floats) -> Ints:
    """The indices of the scans to draw, the worst last."""
    order = np.argsort(np.nan_to_num(errors_m, nan=-1), kind="stable")
    priority = np.random.default_rng(0).random(len(order))
    priority[-_WORST_POINTS:] -= errors_m[order[-_WORST_POINTS:]] >= 0
    return order[np.sort(np.argsort(priority)[:_MOST_POINTS])]


def _draw_errors(estimates: Floats, truths: Floats, top_m: float, area: float, axes: Axes) -> None:
    errors_m = np.linalg.norm(estimates - truths, axis=1)
    scale, weights = Normalize(0, top_m), np.minimum(errors_m / top_m, 1)
    colours = _OF_ERRORS(weights, 0.35 + 0.55 * weights)
    joins = [*np.stack([estimates, truths], axis=1)]
    axes.add_collection(LineCollection(joins, colors=colours, lw=0.3 + 0.7 * weights**2, zorder=2))
    areas = area * (1 + 3 * weights**2)
    dots = _mark(estimates, areas, errors_m, axes, cmap=_OF_ERRORS, norm=scale, zorder=3)
    axes.scatter([], [], color=_OF_ERRORS(0.6), lw=0, label="estimate")
    _mark(np.unique(truths, axis=0), area * 0.7, "#4a515b", axes, label="truth", zorder=2)
    beyond = "max" if errors_m[-1] > top_m else "neither"
    axes.figure.colorbar(dots, label="Error, m", extend=beyond, aspect=30, pad=0.02)


def _draw_lost(located: "Located", noun: str, axes: Axes) -> list[str]:
    """What there is to say of the scans with no position."""
    placed, said = located.lost_truths, []
    if len(placed):
        across_m = np.ptp(np.vstack([placed, located.estimates]), axis=0).max()
        cells = np.round(placed / max(across_m, 1) * _CROSSES_ACROSS)
        places = placed[np.unique(cells, axis=0, return_index=True)[1]]
        _mark(places, 22, _COLOURS[0], axes, marker="x", lw=1.1, label="no position", zorder=4)
        said += [f"Crosses mark the true places of {counted(len(placed), noun)} with no position."]
    if unplaced := len(located.lost) - len(placed):
        said += [f"Not shown: {counted(unplaced, noun)} with no position and no true place."]
    return said


def _name_anchors(anchors: "Anchors", axes: Axes) -> None:
    """A name that would cover an earlier one is left out. The rest of the map must be drawn."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    boxes: list[Bbox] = []
    for name, (x, y, *_) in anchors.items():
        text = axes.annotate(printable(name)[:20], (x, y), (0, 6), **_NAME_STYLE)
        if (box := text.get_window_extent()).count_overlaps(boxes):
            text.remove()
        else:
            boxes.append(box)


def draw_distribution(found: "Mapping[str, Located]", noun: str, axes: Axes) -> str:
    compared = {name: each for name, each in found.items() if len(each.errors_m)}
    if not compared:
        if any(len(each.lost_truths) for each in found.values()):
            raise Absent(f"No {noun} with a true place has a position.")
        raise Absent("The data have no true positions, in x_m and y_m.")
    widest_m = max(0.01, *(1.4 * np.quantile(each.errors_m, 0.9) for each in compared.values()))
    steps = np.linspace(0, 1, 201)
    for number, (name, each) in enumerate(reversed(compared.items())):
        errors_m = np.quantile(each.errors_m, steps)
        reached = len(each.errors_m) / (len(each.errors_m) + len(each.lost_truths))
        curve = [*errors_m, max(widest_m, errors_m[-1])], reached * np.append(steps, 1)
        colour, width = _COLOURS[number % len(_COLOURS)], 1.2 if number else 3
        axes.plot(*curve, c=colour, lw=width, label=printable(name)[:40])
    caption = f"The share of {noun}s within each error. Further left is better."
    if lost := len((last := [*compared.values()][-1]).lost_truths):
        share = lost / (lost + len(last.errors_m))
        axes.axhspan(1 - share, 1, color=_COLOURS[0], alpha=0.12, lw=0, label="no position")
        caption += f" The band stands for {counted(lost, noun)} with no position."
    axes.set(xlabel="Position error, m", ylabel=f"Share of the {noun}s", ylim=(0, 1))
    axes.set_xlim(0, widest_m)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right")
    return caption
