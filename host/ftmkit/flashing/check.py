"""One finding of `ftmkit doctor`."""

from typing import NamedTuple

from ..data.messages import Hello


class Check(NamedTuple):
    name: str
    ok: bool
    text: str  # the finding, and after a failure its remedy
    public: str | None = None  # the same for a bug report, where `text` may name a network
    hello: Hello | None = None
    anchors: tuple[str, ...] = ()  # the MACs that the tag hears
