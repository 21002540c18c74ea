"""The secret that keeps the computer's other users from the map."""

import hmac
import secrets
from contextlib import suppress

from ..errors import log
from ..files import cache_folder, is_private, write_private

_BYTES = 32


def secret_for(host: str, port: int) -> str:
    """The same at each start, but specific to the address, so that a leak elsewhere is harmless."""
    return hmac.new(_key(), f"{host} {port}".encode(), "sha256").hexdigest()[:32]


def _key() -> bytes:
    key = secrets.token_bytes(_BYTES)
    try:
        path = cache_folder() / "map-secret"
        with suppress(OSError):
            if is_private(path) and len(kept := path.read_bytes()) == _BYTES:
                return kept
        write_private(path, key)
    except (OSError, RuntimeError) as error:  # the latter with no home at all
        log.warning(
            "The map's address holds for this run only, as its secret cannot be kept (%s). "
            "Set FTMKIT_CACHE to a folder of your own.",
            getattr(error, "strerror", None) or error,
        )
    return key
