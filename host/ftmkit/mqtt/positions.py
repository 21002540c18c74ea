"""Positions to a broker."""

from ..data.table import Session
from ..monitor.positions import json_line
from .connection import Connection
from .topics import POSITIONS, topic_of


class Publisher:
    """A sink. Nothing is retained, so the broker keeps no one's whereabouts."""

    def __init__(self, connection: Connection, prefix: str) -> None:
        self._connection, self._prefix = connection, prefix

    def add_session(self, row: Session) -> None:
        pass

    def add_position(self, row: Session) -> None:
        self._connection.publish(topic_of(self._prefix, POSITIONS, row["tag"]), json_line(row))
