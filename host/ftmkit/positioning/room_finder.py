"""Where the chances of the rooms come from: outlines on the plan, or else a site's fingerprints."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter

from ..errors import UserError
from ..rooms import Room
from .fixes import Fix
from .geometry import Geometry
from .room_drawn import DrawnRooms
from .site import Site

RoomFinder = Callable[[Fix], Mapping[str, float]]


def room_finder(locator: Geometry | Site, drawn: Sequence[Room] = ()) -> RoomFinder | None:
    """None if there are no rooms of either kind."""
    if not drawn:
        return attrgetter("room_chances") if isinstance(locator, Site) and locator.rooms else None
    if isinstance(locator, Site):
        if not locator.shares:
            raise UserError(
                "The site has learned rooms and no coordinates, so it cannot tell drawn rooms. "
                "Leave out `rooms`."
            )
        height_m, knows_height = None, locator.axes == 3
    else:
        low_m, high_m = locator.heights_m
        is_fixed = low_m == high_m and any(at[2:] for at in locator.anchors.values())
        height_m, knows_height = low_m if is_fixed else None, is_fixed or locator.gives_height
    if len({room.floor_m for room in drawn}) > 1 and not knows_height:
        raise UserError(
            "The rooms are on several storeys, and the positions have no height. That takes z_m "
            "on each storey, in the anchors file or the survey. Or learn the rooms instead, with "
            "`ftmkit collect --room NAME`."
        )
    return DrawnRooms(drawn, height_m).chances
