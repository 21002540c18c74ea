"""The ready-made images of a release: where they are, and their download."""

import hashlib
import re
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from ftmtag import VERSION

from ..boards import CHECKOUT, Board
from ..downloads import DownloadError, address_in, download
from ..errors import UserError, log
from ..files import cache_folder

SETTING = "FTMKIT_RELEASE"

_CHECKSUMS = "SHA256SUMS"
_ON_GITHUB = re.compile(
    r"(?://|@)github\.com(?::22/|[:/])([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/\s\"]|$)"
)


def address() -> str | None:
    """The setting's, or else this version's release in the GitHub project that ftmkit came from."""
    if named := address_in(SETTING):
        return named
    found = _ON_GITHUB.search(_origin())
    return f"https://github.com/{found[1]}/releases/download/v{VERSION}" if found else None


def fetch(board: Board, release: str) -> Path:
    """The image that the release lists now. Failing that, the one that it last listed."""
    name = board.image.name
    cached = cache_folder() / "images" / hashlib.sha256(release.encode()).hexdigest()[:16] / name
    log.info("Taking %s from %s", name, release)
    try:
        return download(f"{release}/{name}", _listed(release, name), cached)
    except DownloadError as cause:
        if cached.exists():
            log.warning("Using the copy that was fetched before, since %s.", cause)
            return cached
        raise UserError(
            f"Cannot download {name} from {release}: {cause}. Name another release in {SETTING}, "
            f"give an image with `image`, or build one with `make firmware BOARD={board.name}`."
        ) from None


def _listed(release: str, name: str) -> str:
    """The file's checksum."""
    with TemporaryDirectory() as scratch:
        listing = download(f"{release}/{_CHECKSUMS}", None, Path(scratch, _CHECKSUMS)).read_bytes()
    pattern = rb"([0-9a-fA-F]{64}) [ *]%s\r?$" % re.escape(name).encode()
    if found := re.search(pattern, listing, re.MULTILINE):
        return found[1].decode()
    raise DownloadError(f"its {_CHECKSUMS} does not list that file")


def _origin() -> str:
    """The remote of ftmkit's own checkout, or pip's record of where it was installed from."""
    with suppress(OSError, metadata.PackageNotFoundError):
        if not CHECKOUT:
            return metadata.distribution("ftmkit").read_text("direct_url.json") or ""
        command = ["git", f"--git-dir={CHECKOUT / '.git'}", "config", "remote.origin.url"]
        return subprocess.run(command, capture_output=True, text=True).stdout
    return ""
