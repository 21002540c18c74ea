"""The live map. It is read-only, and the page polls it for snapshots."""

from collections.abc import Iterable
from typing import Literal

from ..positioning.locate import Locator
from ..rooms import Room
from .plan import Plan
from .scene import Scene
from .server import DEFAULT_ADDRESS, Address, PageServer, Query, Reply, as_json
from .shapes import anchors_json, rooms_json

Origin = Literal["live", "replay", "simulation"]


class LiveMap(PageServer):
    """Serves the map at `url`, from a thread, within its `with` block.

    Feed it with `add_session` and `add_position`, and call `end` after the last of a replay.
    Nothing is served without the secret in `url`.

    Args:
        locator: The site or geometry whose anchors are drawn.
        plan: A floor plan, from `read_plan`.
        address: The host and port to listen on. Port 0 takes a free one.
        note: A permanent caption, such as "Simulated data".
        rooms: The rooms to outline, from `read_rooms`.
        origin: Where the data come from, which the page shows while they arrive.
    """

    def __init__(
        self,
        locator: Locator,
        plan: Plan | None = None,
        address: Address = DEFAULT_ADDRESS,
        note: str = "",
        rooms: Iterable[Room] = (),
        origin: Origin = "live",
    ) -> None:
        super().__init__("index.html", address)
        self._scene = Scene(locator)
        self.add_session, self.add_position = self._scene.add_session, self._scene.add_position
        self.end = self._scene.end
        setting = {
            "anchors": anchors_json(locator.anchors),
            "rooms": rooms_json(rooms),
            "extent_m": plan.extent_m if plan else None,
            "note": note,
            "origin": origin,
        }
        self._files["setting"] = as_json(setting)
        if plan:
            self._files["plan"] = Reply(plan.image, plan.media_type)

    def get(self, name: str, query: Query) -> Reply:
        if name == "snapshot":
            return as_json(self._scene.snapshot(query.get("tag")) | {"run": self._run})
        return super().get(name, query)
