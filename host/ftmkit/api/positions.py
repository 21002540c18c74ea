"""Positions, from anchors or from a survey."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias, TypeVar

import pandas as pd

from ..anchors import AXES, Position, anchor_rows, read_anchors, read_measured_anchors
from ..errors import UserError
from ..positioning import fixes
from ..positioning import locate as locating
from ..positioning import site as stored
from ..positioning.geometry import Geometry
from ..ranging.model import Model
from ..rooms import Room, read_rooms
from .models import model_of
from .outputs import reserved
from .tables import Data, PathLike, frame_of, sessions_in

Anchors: TypeAlias = PathLike | pd.DataFrame | Mapping[str, Sequence[float]]
Rooms: TypeAlias = (
    PathLike | pd.DataFrame | Mapping[str, Sequence[Sequence[float]]] | Sequence[Room]
)
_Read = TypeVar("_Read")


class SiteModel(stored.Site):
    """What a survey taught of a site.

    Attributes:
        method: The methods whose positions it averages.
        survey: Its `scans`, `places` and `held_out_error_m`.
        rooms: The rooms that it learned, with their `scans` and `held_out_wrong`, or None.
    """

    def save(self, path: PathLike) -> None:
        """Write the site file at `path`. An earlier site there is kept as a backup."""
        with reserved(path, "site") as target:
            super().save(target)

    def __repr__(self) -> str:
        if self.rooms and not self.shares:
            return f"<SiteModel of the rooms {', '.join(self.rooms.fingerprints)}>"
        return f"<SiteModel by {self.method}, from {self.survey.places} places>"

    __str__ = __repr__


def load_site(path: PathLike) -> SiteModel:
    """Read the site file at `path`."""
    return SiteModel(**dict(stored.load_site(Path(path))))


def fit_site(
    data: Data,
    anchors: Anchors | None = None,
    *,
    method: str = "auto",
    inputs: str = "both",
    synthetic: str = "auto",
    seed: int = 0,
) -> SiteModel:
    """Learn a site from a survey, as `ftmkit locate fit` does.

    Args:
        data: Scans with their true `x_m` and `y_m`, their `room`, or both: a table, or what
            `ftmkit.read` takes.
        anchors: As for `locate`. The survey places those that are not given.
        method: neighbours, map or cascade, which a tag can run. auto takes the best mixture.
        inputs: What a fingerprint holds: ranges, rssi or both.
        synthetic: Whether to try filling the survey's gaps: try, off, or auto on a short survey.
        seed: For the folds and the networks.
    """
    from ..positioning.fit import fit

    rows, known = sessions_in(data, by_file=True), None if anchors is None else _anchors(anchors)
    site = fit(rows, known, method, inputs, seed, synthetic=synthetic).site
    return SiteModel(**{name: getattr(site, name) for name in stored.Site.model_fields})


def locate(
    data: Data,
    anchors: Anchors | None = None,
    *,
    site: stored.Site | PathLike | None = None,
    track: bool = False,
    motion: str = "walking",
    height_m: float | None = None,
    calibrate: bool = True,
    model: Model | PathLike | None = None,
    same_site: bool = False,
    rooms: Rooms | None = None,
) -> pd.DataFrame:
    """Give each scan a position, as `ftmkit locate run` does.

    Args:
        data: A measurement table, or what `ftmkit.read` takes.
        anchors: For multilateration: a file or a DataFrame with `anchor`, `x_m`, `y_m` and perhaps
            `z_m`, or a dict such as {"door": (0, 4.5)}.
        site: In place of `anchors`, a site from `fit_site`, or its file.
        track: Follow each tag through time. It needs `time_s`.
        motion: How a tracked tag moves: `still`, `walking` or `driving`.
        height_m: The tag's z, if it is known and the anchors have `z_m`.
        calibrate: With `anchors`, learn the ranges' offsets and scale where that helps.
        model: With `anchors`, a range model or its file. The default is the table's `own_est_m`,
            or else the built-in estimate.
        same_site: These are the model's rooms, though none of its anchors is heard.
        rooms: Drawn rooms: a file or a DataFrame with `room`, `x_m`, `y_m` and perhaps `z_m`, or a
            dict of corners such as {"hall": [(0, 0), (4, 2.5)]}.

    Returns:
        A row for each scan, with `est_x_m`, `est_y_m`, `uncertainty_m` and `flag`, and `error_m`
        where the truth is known. With rooms, drawn or learned, also `est_room` and
        `room_confidence`. With `track`, also the velocity and the covariance.
    """
    locator: locating.Locator
    if anchors is not None and site is None:
        locator = Geometry(_anchors(anchors), height_m, calibrate)
    elif site is None or anchors is not None:
        raise UserError("Give either `site`, from a survey, or `anchors`.")
    elif model is not None or height_m is not None:
        raise UserError("A site has its own ranges and heights. Leave out `model` and `height_m`.")
    else:
        locator = site if isinstance(site, stored.Site) else load_site(site)
    chosen = None if model is None else model_of(model, same_site)
    drawn = [] if rooms is None else _rooms(rooms)
    rows = sessions_in(data, by_file=True)
    positions = locating.locate(rows, locator, track, chosen, drawn, motion)
    return frame_of(positions, fixes.columns_of(positions))


def locate_anchors(data: Data, anchors: Anchors | None = None) -> pd.DataFrame:
    """Find the anchors with no tape measure, as `ftmkit locate anchors` does.

    Args:
        data: A walk that needs no coordinates, sessions between anchors, or both.
        anchors: Those that you measured, as for `locate`. They fix the frame, and two or more the
            scale. For one distance, give {"door": (0, 0), "window": (8.4, 0)}.

    Returns:
        A row for each anchor, with `x_m`, `y_m`, `uncertainty_m`, and `note` where it is unsure.
        `locate` takes it as `anchors`.
    """
    from ..positioning.self_survey import self_survey

    known = None if anchors is None else _anchors(anchors, read_measured_anchors)
    return pd.DataFrame(self_survey(sessions_in(data, by_file=True), known).rows())


def _anchors(
    anchors: Anchors, read: Callable[[Path], dict[str, Position]] = read_anchors
) -> dict[str, Position]:
    """They pass through the reader of anchors files, which checks them."""
    if isinstance(anchors, Mapping):
        anchors = pd.DataFrame(anchor_rows(anchors))
    if isinstance(anchors, str | os.PathLike):
        return read(Path(anchors))
    if not isinstance(anchors, pd.DataFrame):
        raise UserError("`anchors` takes a file, a DataFrame or a dict. For a site, give `site`.")
    return _read_frame(anchors, read, "anchor")


def _rooms(rooms: Rooms) -> list[Room]:
    if isinstance(rooms, str | os.PathLike):
        return read_rooms(Path(rooms))
    if isinstance(rooms, Mapping):
        corners = [(name, at) for name, each in rooms.items() for at in each]
        if not all(hasattr(at, "__len__") for _, at in corners):
            raise UserError("`rooms` takes a list of corners for each room, each as (x, y).")
        rooms = pd.DataFrame({"room": r, **dict(zip(AXES, at, strict=False))} for r, at in corners)
    if isinstance(rooms, pd.DataFrame):
        return _read_frame(rooms, read_rooms, "room")
    if not all(isinstance(room, Room) for room in rooms):
        raise UserError("`rooms` takes a file, a DataFrame or a dict of each room's corners.")
    return list(rooms)


def _read_frame(table: pd.DataFrame, read: Callable[[Path], _Read], column: str) -> _Read:
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "table.csv"), index=column in table.index.names)
        try:
            return read(path)
        except UserError as error:
            raise UserError(str(error).replace(str(path), f"`{column}s`")) from None
