"""The secret that keeps the computer's other users from the map."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from ..errors import log
from ..files import cache_folder

_BYTES = 32


def secret_for(host: str, port: int) -> str:
    """The same at each start, but specific to the address, so that a leak elsewhere is harmless."""
    return hmac.new(_key(), f"{host} {port}".encode(), "sha256").hexdigest()[:32]


def _key() -> bytes:
    key = secrets.token_bytes(_BYTES)
    try:
        path = cache_folder() / "map-secret"
        with suppress(OSError):
            if _is_private(path) and len(kept := path.read_bytes()) == _BYTES:
                return kept
        _keep(key, path)
    except (OSError, RuntimeError) as error:  # the latter with no home at all
        log.warning(
            "The map's address holds for this run only, as its secret cannot be kept (%s). "
            "Set FTMKIT_CACHE to a folder of your own.",
            getattr(error, "strerror", None) or error,
        )
    return key


def _keep(key: bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        (new := Path(folder, path.name)).touch(0o600)
        if not _is_private(new):
            raise PermissionError("other users could read it")
        new.write_bytes(key)
        new.replace(path)


def _is_private(path: Path) -> bool:
    """In a shared folder, another user could have put it there. Windows guards a profile itself."""
    status = path.lstat()
    return os.name == "nt" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)
