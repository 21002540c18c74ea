"""The set-up page's server. The page holds the edits, and sends them to be checked or saved."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from ..anchors import Position
from ..data.table import Session
from ..errors import UserError, log
from ..rooms import Room
from .extent import Extent, read_extent
from .plan import MAX_BYTES, Picture, read_picture
from .recording import Recording
from .server import DEFAULT_ADDRESS, Address, Body, PageServer, Query, Reply, as_json
from .shapes import anchors_json, rooms_json
from .site_files import Changes, SiteFiles

_MAX_JSON_BYTES = 1_000_000
_KEPT_PICTURES = 5  # for undo

_Metres = Annotated[float, Field(gt=-1e8, lt=1e8)]


class _Anchor(BaseModel):
    name: str
    at_m: tuple[_Metres, ...] = Field(min_length=2, max_length=3)


class _Room(BaseModel):
    name: str
    corners_m: tuple[tuple[_Metres, _Metres], ...] = Field(min_length=2)
    floor_m: _Metres | None = None


class _Plan(BaseModel):
    id: str
    extent_m: Extent


class _Edits(BaseModel):
    anchors: list[_Anchor] | None = None
    rooms: list[_Room] | None = None
    plan: _Plan | None = None
    names: list[str] = []  # of all anchors, placed or not


class SetupPage(PageServer):
    """Serves the set-up page at `url`, from a thread, within its `with` block.

    Args:
        files: What the page shows and saves.
        rows: Recorded sessions, for the anchors' names, a self-survey and the ranges' agreement.
        address: The host and port to listen on. Port 0 takes a free one.
        next_command: Gives the command to show after a save, if there is one.
    """

    exposure = "see and change the anchors, the rooms and the floor plan, which cross"

    def __init__(
        self,
        files: SiteFiles,
        rows: Sequence[Session] = (),
        address: Address = DEFAULT_ADDRESS,
        next_command: Callable[[], str] = str,
    ) -> None:
        super().__init__("setup.html", address)
        self._site, self._recording, self._next_command = files, Recording(rows), next_command
        self._pictures: dict[str, Picture] = {}  # by their digests, the oldest first
        self._lock = threading.Lock()  # of the files and the pictures
        self._setting()  # so that a bad file is reported in the terminal

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        with self._lock:  # a save that has begun is finished
            pass

    def get(self, name: str, query: Query) -> Reply:
        if name == "setting":
            with self._lock:
                return as_json(self._setting())
        if name == "plan" and (picture := self._pictures.get(query.get("id", ""))):
            return Reply(picture.image, picture.media_type)
        return super().get(name, query)

    def post(self, name: str, query: Query, body: Body) -> Reply:
        match name:
            case "plan":
                return as_json(self._upload(body(MAX_BYTES), query.get("name") or "The file"))
            case "survey":
                return as_json(self._recording.survey(_edits(body).names))
            case "agreement":
                return as_json(self._recording.agreement(_places(_edits(body))))
            case "save":
                return as_json(self._save(_edits(body)))
        return super().post(name, query, body)

    def _setting(self) -> dict[str, Any]:
        anchors, plan = self._site.read_anchors(), None
        if path := self._site.plan:
            plan = self._kept(read_picture(path)) | {"extent_m": read_extent(path)}
        unplaced = dict.fromkeys(self._recording.names_beyond(anchors))
        return {
            "anchors": anchors_json(anchors | unplaced),
            "rooms": rooms_json(self._site.read_rooms()),
            "plan": plan,
            "sessions": len(self._recording.rows),
            "max_plan_bytes": MAX_BYTES,
        }

    def _upload(self, content: bytes, name: str) -> dict[str, Any]:
        """`name` is only for messages, and to tell a drawing from an image."""
        suffix = next((each for each in (".svg", ".pdf") if name.lower().endswith(each)), "")
        with self._lock, TemporaryDirectory(prefix="ftmkit-") as folder:
            (path := Path(folder, f"plan{suffix}")).write_bytes(content)
            try:
                picture = read_picture(path)
            except UserError as error:
                raise UserError(str(error).replace(str(path), name)) from None
            self._site.path_for(picture)  # refused now, and not after the work on it
            return self._kept(picture)

    def _kept(self, picture: Picture) -> dict[str, Any]:
        key = hashlib.sha256(picture.image).hexdigest()
        others = [each for each in self._pictures.items() if each[0] != key]
        self._pictures = dict([*others, (key, picture)][-_KEPT_PICTURES:])
        return {"id": key, "aspect": picture.aspect}

    def _save(self, edits: _Edits) -> dict[str, Any]:
        anchors = None if edits.anchors is None else [(a.name, a.at_m) for a in edits.anchors]
        rooms = None if edits.rooms is None else [Room(**dict(each)) for each in edits.rooms]
        with self._lock:
            if edits.plan and edits.plan.id not in self._pictures:
                raise UserError("ftmkit no longer holds this floor plan. Load its image again.")
            plan = (self._pictures[edits.plan.id], edits.plan.extent_m) if edits.plan else None
            paths = self._site.save(Changes(anchors, rooms, plan))
            saved = ", ".join(str(path) for path in paths if path.exists())
            done = [f"Saved {saved}."] * bool(saved)
            done += [f"Removed {path}." for path in paths if not path.exists()]
            command = self._next_command()
        log.info("%s", summary := " ".join(done) or "The files are up to date.")
        if command:
            log.info("Next, stop this with Ctrl-C and run: %s", command)
        return {"summary": summary, "command": command}


def _edits(body: Body) -> _Edits:
    try:
        return _Edits.model_validate_json(body(_MAX_JSON_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "The request"
        raise UserError(f"{where}: {first['msg']}.") from None


def _places(edits: _Edits) -> dict[str, Position]:
    return {anchor.name: anchor.at_m for anchor in edits.anchors or ()}
