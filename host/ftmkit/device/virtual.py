"""The virtual board: the firmware under a real MicroPython, behind a pseudo-terminal."""

import json
import os
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from ftmtag import presets
from ftmtag.settings import with_defaults

from ..data.table import Session
from ..ranging.model import Model
from ..ranging.predict import site_test
from . import feed
from .bundle import Files, write_bundle
from .interpreter import Interpreter

HEAP = "128K"

# As on a real board, frequent collection keeps the free heap in one piece.
_MAIN = """import gc, json, sys
gc.threshold(8192)
from ftmtag import virtual
virtual.main(virtual.Replay(int(sys.argv[1])), json.load(open("settings.json")))
"""


class VirtualBoard:
    """Open `port` as any serial port, then `start` the board. It stops when its rows end.

    Leaving the `with` block stops it and removes its files, however the block ends.
    """

    def __init__(
        self, interpreter: Interpreter, model: Model | None, site: Files | None = None
    ) -> None:
        self.fed: deque[Session] = deque()  # the rows given to the radio, for the caller to take
        self._interpreter = interpreter
        self._model, self._site = model, site
        self._stopping = threading.Event()
        self._feed_error: Exception | None = None

    def __enter__(self) -> Self:
        import tty  # not on Windows

        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ftmkit-")))
            write_bundle(self.folder, self._model, self._interpreter.arch, self._site)
            (self.folder / "main.py").write_text(_MAIN)
            # Both ends stay open here: closing either would drop what the other has not yet read.
            self._console, port_end = os.openpty()
            stack.callback(os.close, self._console)
            stack.callback(os.close, port_end)
            tty.setraw(port_end)
            self.port = os.ttyname(port_end)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._cleanup.close()

    def start(
        self,
        rows: Iterable[Session],
        session_s: float = 0,
        window_s: float | None = None,
        motion: str | None = None,
        track: bool = True,
    ) -> None:
        """Let the radio measure `rows`, each in `session_s`. The rest are the board's settings."""
        settings = with_defaults({"window_s": window_s, "motion": motion, "track": track})
        presets.complete(settings, None)
        (self.folder / "settings.json").write_text(json.dumps(settings))
        radio_end, feed_end = os.pipe()
        self._process = subprocess.Popen(
            [self._interpreter.path, "-X", f"heapsize={HEAP}", "main.py", str(radio_end)],
            cwd=self.folder,
            env=os.environ | {"MICROPYPATH": ""},  # none of the user's own modules
            stdin=self._console,
            stdout=self._console,
            stderr=self._console,
            pass_fds=[radio_end],
            start_new_session=True,  # Ctrl-C is for the monitor
        )
        os.close(radio_end)
        self._cleanup.callback(self._process.wait)
        self._cleanup.callback(self._process.kill)
        threading.Thread(target=self._feed, args=(feed_end, rows, session_s), daemon=True).start()

    def alive(self) -> bool:
        if self._feed_error:
            raise self._feed_error
        return self._process.poll() is None

    @property
    def crashed(self) -> bool:
        return bool(self._process.poll())

    def _feed(self, descriptor: int, rows: Iterable[Session], session_s: float) -> None:
        with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
            try:
                contexts = feed.Contexts(site_test(self._model, rows))
                for sweep in feed.sweeps(rows):
                    pipe.write(feed.scan_message(sweep))
                    for row in sweep:
                        if session_s and self._stopping.wait(session_s):
                            return
                        self.fed.append(row)
                        pipe.write(feed.session_message(row, contexts.of(row)))
                        if session_s or row is sweep[-1]:
                            pipe.flush()
            except BrokenPipeError:
                raise
            except Exception as error:  # or a short replay would look complete
                self._feed_error = error
