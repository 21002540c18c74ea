"""The names of a tag's anchors, for its sessions."""

from ftmtag.anchors import key_of

from ..data.identity import mac_of
from ..data.table import Session


class AnchorNames(dict[str, str]):
    """By MAC."""

    def note(self, mac: str, network: str | None) -> None:
        """A responder's default name is just its MAC."""
        self.pop(mac, None)
        if network and mac_of(network) != mac:
            self[mac] = key_of(network)

    def add_to(self, session: Session) -> None:
        """A name that several anchors share identifies none of them, and is left out."""
        name = self.get(session.get("anchor", ""))
        if name and [*self.values()].count(name) == 1:
            session.setdefault("anchor_name", name)
