"""Questions and progress on standard error, and answers from standard input."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ..text import printable


class Dialogue:
    """On a terminal, what was typed before a question is no answer to it. In a pipe it is."""

    def __init__(
        self, stdin: TextIO | None = None, render: Callable[[str], str] = printable
    ) -> None:
        self._stdin, self._render = stdin or sys.stdin, render
        self.at_terminal = bool(self._stdin) and self._stdin.isatty()
        self._lines: SimpleQueue[str] = SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)

    def say(self, text: str) -> None:
        print(self._render(text), file=sys.stderr, flush=True)

    def ask(self, question: str) -> str | None:
        """The answer in lower case, or None at the end of input."""
        while self.typed() is not None:  # a second Enter must not confirm the next point
            pass
        self.say(question)
        if not self.at_terminal:
            line = self._stdin.readline() if self._stdin else ""
            return line.strip().lower() if line else None
        if self._reader.ident is None:
            self._reader.start()
        while self._reader.is_alive() or not self._lines.empty():
            if (answer := self.typed(wait_s=0.1)) is not None:  # Windows sees Ctrl-C in between
                return answer
        return None

    def typed(self, wait_s: float = 0) -> str | None:
        """A line from the terminal, if there is one."""
        try:
            return self._lines.get(timeout=wait_s)
        except Empty:
            return None

    @contextmanager
    def progress(self) -> Iterator[Callable[[list[str], int], None]]:
        """Gives a function to show some lines, of which the one at an index has changed."""
        console = Console(stderr=True)
        if not console.file.isatty() or console.is_dumb_terminal:
            yield lambda lines, changed: self.say(lines[changed])
            return
        with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
            yield lambda lines, _: live.update(Text("\n".join(map(printable, lines))), refresh=True)

    def _read(self) -> None:
        # With no buffer, since Python cannot exit while a thread holds the lock of one.
        with open(self._stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
            for line in keys:
                self._lines.put(line.decode(errors="replace").strip().lower())
