"""The boards that this user has given an uplink, so that `doctor` can tell which is absent."""

import time
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ftmtag import NAME_PREFIX
from ftmtag.settings import INITIATOR

from ..data.identity import anchor_key
from ..data.messages import Hello
from ..data.outputs import replacing
from ..errors import UserError, log
from ..files import config_folder
from ..text import some


class Entry(BaseModel):
    """What a board last said of itself, at the Unix time `heard_at`."""

    mac: str
    name: str = ""
    role: str = ""
    version: str = ""
    channel: int | None = None
    sleep_s: float = 0  # its period, if it sleeps
    heard_at: float | None = None
    key_id: str | None = None  # of the site key that it was flashed with

    def __str__(self) -> str:
        return self.name or self.mac


def entry_of(hello: Hello) -> Entry | None:
    """None for a board that tells no MAC."""
    if not (mac := hello.get("mac") or hello.get("tag")):
        return None
    name = hello.get("tag") or hello.get("name", "").removeprefix(NAME_PREFIX)
    return Entry(
        mac=mac,
        name="" if anchor_key(name) == mac else name,
        role=hello.get("role", ""),
        version=hello.get("version", ""),
        channel=hello.get("channel"),
        sleep_s=float(hello.get("period_s", 0)) if "battery" in hello else 0,
        heard_at=time.time(),
    )


def entries() -> dict[str, Entry]:
    found = {}
    for path in sorted(_folder().glob("*.json")):
        try:
            entry = Entry.model_validate_json(path.read_bytes())
            found[entry.mac] = entry
        except (OSError, ValidationError):
            log.warning("Leaving out %s, which is damaged. Delete it.", path)
    return found


def note(hello: Hello, key_id: str | None = None) -> None:
    """A board's MAC goes up by one as it becomes a responder, so its other role's entry goes."""
    if not (entry := entry_of(hello)):
        return
    entry.key_id = key_id
    number = int(entry.mac.replace(":", ""), 16)
    try:
        for each in (number, number + 1 if entry.role == INITIATOR else number - 1):
            _path(each).unlink(missing_ok=True)
        if "uplink" in hello:
            _folder().mkdir(parents=True, exist_ok=True)
            with replacing(_path(number), backup=False) as file:
                file.write(entry.model_dump_json())
    except (OSError, UserError) as error:
        log.warning("%s is not noted for `ftmkit doctor`: %s", entry, error)


def forget(name: str) -> None:
    known = entries().values()
    if not (meant := [e for e in known if anchor_key(name) in (anchor_key(e.name), e.mac)]):
        raise UserError(
            f"No board is called {name}. Known are: {some([*map(str, known)]) or 'none'}."
        )
    for entry in meant:
        _path(int(entry.mac.replace(":", ""), 16)).unlink()
        log.info("%s is off the list. A lost board still has the site key: see `new_key`.", entry)


def _folder() -> Path:
    return config_folder() / "boards"


def _path(mac: int) -> Path:
    return _folder() / f"{mac:012x}.json"
