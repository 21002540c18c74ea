"""Fetching one file over HTTP."""

import logging
import os
from pathlib import Path

from .errors import UserError

_PATIENCE_S = 20  # for each answer of the server


class DownloadError(Exception):
    """The message is the cause, to follow a colon."""


def address_in(setting: str) -> str | None:
    """The server or folder that this environment variable names, without a final slash."""
    address = os.environ.get(setting, "").strip().rstrip("/")
    if address and not address.lower().startswith(("http://", "https://")):
        raise UserError(f"{setting} must start with http:// or https://")
    return address or None


def download(url: str, sha256: str | None, path: Path) -> Path:
    """`path` gets the whole file or nothing. One that is there with that checksum is kept."""
    import pooch  # with requests, a fifth of a second that only a download needs

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=_PATIENCE_S)
    try:
        return Path(pooch.retrieve(url, sha256, path.name, path.parent, downloader=downloader))
    except OSError as error:  # the errors of requests are among these
        if error.errno:  # from the disk
            raise
        if (response := getattr(error, "response", None)) is not None:
            cause = f"the server answers {response.status_code} {response.reason}"
        else:
            cause = "the connection failed or was cut. Check the network"
    except ValueError:
        cause = "what arrived has the wrong checksum, and was thrown away"
    raise DownloadError(cause)
