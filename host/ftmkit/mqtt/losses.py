"""Counting the messages that were dropped."""

from collections import Counter

from ..errors import log
from ..text import counted


class Losses:
    """Each reason is logged the first time, the tenth, the hundredth and so on."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def add(self, reason: str, topic: str) -> None:
        self.counts[reason] += 1
        if str(count := self.counts[reason]).rstrip("0") == "1":
            which = "a message" if count == 1 else f"{count:,} messages so far, the last"
            log.warning("Skipped %s on %s: %s.", which, topic[:100], reason)

    def report(self) -> None:
        if counts := self.counts.copy():
            reasons = "; ".join(f"{reason} ({count:,})" for reason, count in counts.most_common())
            log.warning("Skipped %s in all: %s.", counted(counts.total(), "message"), reasons)
