"""The files that the set-up page edits: anchors, rooms, and a floor plan with its extent."""

import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..anchors import Position, read_anchors
from ..data import kinds, outputs
from ..errors import UserError
from ..rooms import Room, checked_name, read_rooms, write_rooms
from .anchor_table import write_anchors_like
from .extent import Extent, checked_extent, extent_path, read_extent, write_extent
from .plan import Picture, read_picture
from .raster import SUFFIXES, converted

DEFAULT_PLANS = (Path("plan.png"), Path("plan.jpg"), Path("plan.svg"))

_SVG = ".svg"


class Changes(NamedTuple):
    """What to save. A part that is None stays as it is."""

    anchors: Sequence[tuple[str, Position]] | None = None
    rooms: Sequence[Room] | None = None
    plan: tuple[Picture, Extent] | None = None


class SiteFiles:
    """Reads and writes these paths, and no others. Any of them may be missing.

    Args:
        anchors: The anchors file.
        rooms: The rooms file.
        plan: The floor plan. By default the one of `DEFAULT_PLANS` that suits the image.
    """

    def __init__(self, anchors: Path, rooms: Path, plan: Path | None = None) -> None:
        self.anchors, self.rooms, self._plans = anchors, rooms, (plan,) if plan else DEFAULT_PLANS
        if plan and plan.suffix.lower() not in (*SUFFIXES, _SVG):
            raise UserError(f"Name the floor plan .png, .jpg or .svg. {plan} is none of these.")
        with _claimed([anchors, rooms, *self._plans]):
            self._require_kinds([anchors, rooms])

    @property
    def plan(self) -> Path | None:
        """The floor plan that exists, or of several the one that was scaled last."""

        def scaled_ns(image: Path) -> int:
            return path.stat().st_mtime_ns if (path := extent_path(image)).exists() else 0

        return max(filter(has_content, self._plans), key=scaled_ns, default=None)

    def read_anchors(self) -> dict[str, Position]:
        return read_anchors(self.anchors) if has_content(self.anchors) else {}

    def read_rooms(self) -> list[Room]:
        return read_rooms(self.rooms) if has_content(self.rooms) else []

    def path_for(self, picture: Picture) -> Path:
        """Where a floor plan would be saved."""
        is_drawing = picture.media_type == "image/svg+xml"
        fitting = [path for path in self._plans if (path.suffix.lower() == _SVG) == is_drawing]
        if not fitting:
            path = self._plans[0]
            other = path.with_suffix(_SVG if is_drawing else ".png")
            raise UserError(
                f"{'An SVG drawing' if is_drawing else 'A photo or a scan'} cannot be saved as "
                f"{path}. Start ftmkit with the floor plan {other}, or load another kind of image."
            )
        return fitting[-1] if picture.media_type == "image/jpeg" else fitting[0]

    def save(self, changes: Changes) -> list[Path]:
        """Check all, then write, with a backup of each old file. Gives the paths that changed."""
        contents: dict[Path, bytes] = {}
        if changes.anchors is not None:
            self._require_kinds([self.anchors])
            contents[self.anchors] = self._anchors_content(changes.anchors)
        if changes.rooms is not None:
            self._require_kinds([self.rooms])
            contents[self.rooms] = _rooms_content(changes.rooms)
        if changes.plan:
            contents |= self._plan_contents(*changes.plan)
        with _claimed([*contents]):
            for path, content in contents.items():
                with outputs.replacing(path, "wb") as file:
                    file.write(content)
                if not content:  # no reader takes a table with no rows
                    path.unlink()
        return [*contents]

    def _require_kinds(self, paths: list[Path]) -> None:
        """With the user's own columns a table is of no known kind, and then its reader decides."""
        for path in filter(has_content, paths):
            is_anchors = path == self.anchors
            if kinds.kind_of(path) not in (None, "log or table of another kind"):
                kinds.require_kind(path, "anchors file" if is_anchors else "rooms file")
            (read_anchors if is_anchors else read_rooms)(path)

    def _anchors_content(self, anchors: Sequence[tuple[str, Position]]) -> bytes:
        if not anchors:
            return b""
        if 0 < len(flat := [name for name, at in anchors if not at[2:]]) < len(anchors):
            raise UserError(f"{flat[0]} has no height. Give every anchor one, or none.")
        old = self.anchors if has_content(self.anchors) else None
        return _staged(lambda new: write_anchors_like(anchors, new, old), read_anchors)

    def _plan_contents(self, picture: Picture, extent_m: Extent) -> dict[Path, bytes]:
        path = self.path_for(picture)
        read_extent(path)  # which refuses a file of another kind, as `read_picture` does
        extent = _staged(lambda new: write_extent(checked_extent(extent_m), new))
        if has_content(path) and read_picture(path) == picture:
            return {extent_path(path): extent}  # the user's original, which may be sharper
        is_drawing = path.suffix.lower() == _SVG
        image = picture.image if is_drawing else converted(picture.image, path.suffix)
        return {path: image, extent_path(path): extent}


def has_content(path: Path) -> bool:
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)


def _rooms_content(rooms: Sequence[Room]) -> bytes:
    if not rooms:
        return b""
    has_storeys = any(room.floor_m is not None for room in rooms)
    rooms = [
        Room(checked_name(name, f"Room {n}"), corners_m, floor_m or 0 if has_storeys else None)
        for n, (name, corners_m, floor_m) in enumerate(rooms, 1)
    ]
    for (name, _), count in Counter((room.name, room.floor_m) for room in rooms).items():
        if count > 1:
            raise UserError(f"Two rooms on one storey are named {name}. Rename one.")
    return _staged(lambda new: write_rooms(rooms, new), read_rooms)


def _staged(write: Callable[[Path], None], read: Callable[[Path], object] = Path.stat) -> bytes:
    """What `write` writes, provided that `read` accepts it."""
    with TemporaryDirectory(prefix="ftmkit-") as folder:
        write(path := Path(folder, "staged"))
        try:
            read(path)
        except UserError as error:
            where = rf"^{re.escape(str(path))}[,:]?( line \d+:)? "
            raise UserError(re.sub(where, "", str(error))) from None
        return path.read_bytes()


@contextmanager
def _claimed(paths: list[Path]) -> Iterator[None]:
    # A command's earlier backups are deleted as reproducible. Edits by hand are not, so each save
    # counts as another command.
    command = f"locate-setup-{secrets.token_hex(4)}"
    with ExitStack() as stack:
        for path in paths:
            stack.enter_context(outputs.claim(path, command, []))
        yield
