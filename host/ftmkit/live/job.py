"""A live job, and the two kinds of part that it is made of.

A part is a dataclass in a file of `sources/` or `sinks/`, where `parts_of` finds it. Its fields
become options of `monitor` and `locate live`. `--help` imports those files, so a part imports what
is slow in its `open`.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from ..errors import UserError
from ..mqtt import topics
from ..mqtt.topics import MAX_NAME, PREFIX
from . import sinks, sources
from .loop import Sink, Stream

if TYPE_CHECKING:
    from ..data.messages import Hello, PositionRow
    from ..mqtt.connection import Connection
    from ..positioning.locate import Locator
    from ..ranging.model import Model
    from ..rooms import Room

RANGES, POSITIONS = topics.RANGES, topics.POSITIONS  # what a job is for


@dataclass
class Job:
    """What the parts share. Each may complete it when it is opened, the source first."""

    mode: str
    model: "Model | None" = None
    locator: "Locator | None" = None  # for POSITIONS the host's, and else the virtual board's
    rooms: "Sequence[Room]" = ()  # those that are drawn on the plan
    track: bool = True
    motion: str = "walking"
    calibrates: bool = True
    window_s: float | None = None
    native: bool = True
    tag: str | None = None
    count: int | None = None  # of sessions, or for POSITIONS of those
    as_json: bool = False
    recording: Path | None = None  # the table to add to
    connection: "Connection | None" = None  # to a broker, not yet open
    prefix: str = PREFIX
    # What the parts set.
    source: "Source | None" = None
    sinks: list[Sink] = field(default_factory=list)
    identity: str = ""  # what tells this process from others, if not its computer and source
    speed: float = 1
    is_simulated: bool = False
    is_replay: bool = False
    has_gateway: bool = False
    linger: Callable[[], object] = lambda: None  # called after the source's last position
    longest_delay_s: float = math.inf  # of a position that is published

    def __post_init__(self) -> None:
        if self.tag is not None and not (self.tag.isprintable() and 0 < len(self.tag) <= MAX_NAME):
            raise UserError(f"`tag` takes a name of 1 to {MAX_NAME} printable characters.")

    @property
    def names_tags(self) -> bool:
        """Whether each session must have a `tag`."""
        return self.mode == POSITIONS or bool(self.tag or self.connection)

    def require_locator(self) -> "Locator":
        if not self.locator:
            raise UserError("Give either `site`, from a survey, or `anchors`.")
        return self.locator

    def note_greeting(self, hello: "Hello") -> None:
        self.has_gateway |= hello.get("role") == "responder"

    def add_tags_position(self, position: "PositionRow") -> None:
        """For a source whose tag finds its own position."""
        for sink in self.sinks if self.mode == RANGES else ():
            sink.add_position(position)


class Help(NamedTuple):
    """In `Annotated`, it describes a part's field."""

    text: str
    metavar: str | None = None


@dataclass
class Source:
    """Where sessions come from. A value for its first field chooses it."""

    modes: ClassVar[tuple[str, ...]] = (RANGES, POSITIONS)
    blocks: ClassVar[bool] = True  # or else it gives None while it is silent
    has_anchors: ClassVar[bool] = False  # of its own, to position by

    def is_default(self, job: Job) -> bool:
        return False

    def open(self, job: Job) -> Stream:
        raise NotImplementedError


@dataclass
class Output:
    """Where sessions and positions go. Outputs are served in the order of their files' names."""

    modes: ClassVar[tuple[str, ...]] = (RANGES, POSITIONS)

    def open(self, job: Job) -> AbstractContextManager[Sink]:
        """An empty Sink if the output is not asked for."""
        raise NotImplementedError


def parts_of(mode: str) -> list[type[Source | Output]]:
    names = [m.name for p in (sources, sinks) for m in iter_modules(p.__path__, f"{p.__name__}.")]
    return [
        each
        for name in names
        for each in vars(import_module(name)).values()
        if isinstance(each, type) and issubclass(each, Source | Output)
        if each.__module__ == name and mode in each.modes
    ]
