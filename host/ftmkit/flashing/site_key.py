"""The site key, under which the boards that one user flashes seal their packets."""

import hmac
import secrets
from pathlib import Path

from filelock import FileLock

from ..data.text_files import text_of
from ..errors import UserError, log
from ..files import CONFIG, config_folder, is_private, write_private

_FILE, _BYTES = "site.key", 16


def site_key(new: bool = False) -> bytes:
    """It is made when it is first needed, or with `new`. No message may quote it."""
    try:
        path = config_folder() / _FILE
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if new or not path.exists():
                write_private(path, f"{secrets.token_hex(_BYTES)}\n".encode())
                log.info("Made a site key in %s. Boards hear only those with the same.", path)
            return _read(path)
    except (OSError, RuntimeError) as error:  # the latter with no home at all
        raise UserError(
            f"The site key cannot be kept ({getattr(error, 'strerror', None) or error}). Set "
            f"{CONFIG} to a folder of your own, or do without radio reports: `set` uplink=off"
        ) from None


def key_id() -> str | None:
    """It tells the present key from earlier ones, and nothing of any. None if there is none."""
    exists = (config_folder() / _FILE).exists()
    return hmac.new(site_key(), b"id", "sha256").hexdigest()[:8] if exists else None


def _read(path: Path) -> bytes:
    if not is_private(path.resolve()):
        raise UserError(f"Other users can read or change {path}. Run: chmod 600 '{path}'")
    try:
        if len(key := bytes.fromhex(text_of(path, 1000))) == _BYTES:
            return key
    except ValueError:
        pass
    raise UserError(
        f"{path} is damaged: a site key is {2 * _BYTES} hexadecimal digits. Restore it, or give "
        "`new_key` and flash every board again."
    )
