"""The command that adapts a model to a site."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from ..errors import UserError, log
from ..text import counted, printable
from .options import Anchor, Data, Distance, Json, ModelOut, SameSite
from .outputs import reserve, show

if TYPE_CHECKING:
    from ..ranging.calibrate import Adapted
    from ..ranging.model import Model


_REPLACED = (
    "%s held a trained model, and now holds the built-in one, calibrated. To calibrate the "
    "trained one, give its backup to --model-file (with make: FROM=)."
)
_SHOWN_M = 5  # the estimate whose interval is the example
_Anchors = Annotated[
    Path | None,
    Option(
        metavar="ANCHORS.csv",
        help="Their positions, for a walk with no truth or sessions between anchors.",
    ),
]


def calibrate(
    context: Context,
    data: Data,
    output: ModelOut,
    model_file: Annotated[
        Path | None,
        Option(metavar="MODEL.json", help="The model to adapt. Default: the built-in one."),
    ] = None,
    site: Annotated[
        bool, Option("--site", help="One calibration for every anchor, and not one each.")
    ] = False,
    same_site: SameSite = False,
    anchors: _Anchors = None,
    distance: Distance = None,
    anchor: Anchor = None,
    as_json: Json = False,
) -> None:
    """Adapt a model to your anchors or site, from one known distance or a few."""
    from .. import readers
    from ..anchors import read_anchors
    from ..positioning.walk_labels import labelled
    from ..ranging import calibrate as calibrating
    from ..ranging.model import load_model

    reserve(context, output, "model", *data, model_file, anchors)
    base = load_model(model_file) if model_file else None
    rows = readers.read(data, distance_m=distance, anchor=anchor, output=output)
    rows = labelled(rows, read_anchors(anchors)) if anchors else rows
    model, adapted = calibrating.calibrate(rows, base, site, same_site)
    if not base and _is_trained(output):
        log.warning(_REPLACED, output)
    model.save(output)
    if names := ", ".join(model.anchors_without_mac):
        log.warning("To flash it, name %s by MAC in the data, or give --site.", names)
    figures = {"model": model.name, "anchors": [*map(_adapted_figures, adapted)]}
    show(as_json, figures, _report(adapted, model, output))


def _report(adapted: "list[Adapted]", model: "Model", output: Path) -> str:
    lines = [*(_adapted_lines(each, model) for each in adapted), f"Wrote {output} ({model.name})."]
    if "" not in model.calibration:
        lines.append("Other anchors stay as they are; --site makes one calibration for all.")
    return "\n".join([*lines, _next_step(adapted)])


def _is_trained(path: Path) -> bool:
    from ..ranging.model import load_model

    try:
        return load_model(path).family != "builtin"
    except UserError:
        return False


def _adapted_figures(each: "Adapted") -> dict[str, Any]:
    figures = {name: value for name, value in vars(each).items() if name != "calibration"}
    made = each.calibration
    offset_mm, slope = made.offset_mm, made.slope
    if each.at_new_site:
        offset_mm, slope = made.builtin_offset_mm, made.builtin_slope
    offset_m, gain = offset_mm / 1000, 1 + slope / 1024
    return figures | {"anchor": each.anchor or None, "offset_m": offset_m, "gain": gain}


def _adapted_lines(each: "Adapted", model: "Model") -> str:
    from ftmtag.intervals import interval_mm

    figures, distances_m = _adapted_figures(each), each.distances_m
    change = f"x {figures['gain']:.3f} " * (figures["gain"] != 1)
    change += f"{figures['offset_m']:+.2f} m"
    if (figures["gain"], figures["offset_m"]) == (1, 0):
        change = "stays as it is"
    what = "the built-in estimate" if each.at_new_site else "own_est"
    at = f"{len(distances_m)} distances"
    at = at if distances_m[5:] else f"{', '.join(f'{m:g}' for m in distances_m)} m"
    after = "One distance leaves none to hold out, so the error now is unknown."
    if each.held_out_error_m is not None:
        after = f"At held-out distances it is {each.held_out_error_m:.2f} m."
    lines = [
        f"{printable(each.anchor) or 'Every anchor'}: {what} {change}, "
        f"from {counted(each.sessions, 'session')} at {at}.",
        f"The mean error was {each.error_before_m:.2f} m. {after}",
    ]
    if interval := each.calibration.interval or model.interval:
        low_m, high_m = (mm / 1000 for mm in interval_mm(1000 * _SHOWN_M, interval))
        lines.append(f"At {_SHOWN_M} m, the 90% interval is now {low_m:.1f} to {high_m:.1f} m.")
    return "\n  ".join(lines)


def _next_step(adapted: "list[Adapted]") -> str:
    neediest = min(adapted, key=lambda each: len(each.distances_m))
    if neediest.next_distance_m is None:
        return (
            "That is enough to calibrate. `ftmkit train` may do better, from about ten distances."
        )
    origin = f" from {printable(neediest.anchor)}" * bool(neediest.anchor)
    return (
        f"Next, measure about {neediest.next_distance_m:g} m{origin}, at a place where tags "
        "will be, and calibrate again on all the data."
    )
