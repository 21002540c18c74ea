"""The ready-made images of a release: where they are, and their download."""

import hashlib
import logging
import re
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from ftmtag import VERSION

from ..boards import CHECKOUT, Board
from ..downloads import DownloadError, address_in, download
from ..errors import UserError
from ..files import cache_folder

log = logging.getLogger(__name__)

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
    """The image that the release lists, from the cache if that has it."""
    folder = cache_folder() / "images" / hashlib.sha256(release.encode()).hexdigest()[:16]
    name = board.image.name
    try:
        listed = _checksums(release, folder)
        if not (found := re.search(rf"(?im)^([0-9a-f]{{64}}) [ *]{re.escape(name)}$", listed)):
            raise DownloadError(f"its {_CHECKSUMS} does not list that file")
        log.info("Taking %s from %s", name, release)
        return download(f"{release}/{name}", found[1], folder / name)
    except DownloadError as cause:
        raise UserError(
            f"Cannot download {name} from {release}: {cause}. Name another release in {SETTING}, "
            f"give an image with --image, or build one with `make firmware BOARD={board.name}`."
        ) from None


def _checksums(release: str, folder: Path) -> str:
    """Fetched each time, as a release can be replaced. Offline, the last list will do."""
    folder.mkdir(parents=True, exist_ok=True)
    kept = folder / _CHECKSUMS
    with TemporaryDirectory(dir=folder) as scratch:
        try:
            download(f"{release}/{_CHECKSUMS}", None, Path(scratch, _CHECKSUMS)).replace(kept)
        except DownloadError:
            if not kept.exists():
                raise
    return kept.read_text(encoding="utf-8-sig", errors="replace")


def _origin() -> str:
    """The remote of ftmkit's own checkout, or pip's record of where it was installed from."""
    with suppress(OSError, metadata.PackageNotFoundError):
        if not CHECKOUT:
            return metadata.distribution("ftmkit").read_text("direct_url.json") or ""
        command = ["git", f"--git-dir={CHECKOUT / '.git'}", "config", "remote.origin.url"]
        return subprocess.run(command, capture_output=True, text=True).stdout
    return ""
