"""Showing a page's address, and opening it in the user's browser."""

import html
import os
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import log


@contextmanager
def announced(url: str, browser: bool) -> Iterator[None]:
    """Log `url`. With `browser`, open it too, if this runs in a terminal on a desktop."""
    log.info("The map is at %s", url)
    with ExitStack() as stack:
        if browser and _has_desktop() and sys.stdout.isatty():
            _open(url, stack)
        yield


def _has_desktop() -> bool:
    """With none, as over SSH, a text browser would take the terminal."""
    displays = map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))
    return sys.platform in ("darwin", "win32") or any(displays)


def _open(url: str, stack: ExitStack) -> None:
    """On Linux all users see a browser's arguments, so it gets a private file that leads on."""
    if sys.platform not in ("darwin", "win32"):
        # A browser that is a snap, as Ubuntu's are, sees neither /tmp nor hidden folders.
        parent = Path.home() if os.path.isdir(os.path.expanduser("~/snap")) else None
        try:
            folder = stack.enter_context(TemporaryDirectory("", "ftmkit-map-", parent))
            page = Path(folder, "map.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        except OSError as error:
            log.warning("Cannot start the browser: %s. Open the address yourself.", error.strerror)
            return
        url = page.as_uri()
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
