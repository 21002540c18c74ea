"""The parts of the live loop, one at a time."""

from contextlib import contextmanager
from itertools import islice
from unittest.mock import patch

from ftmkit.live.job import POSITIONS, Job
from ftmkit.live.loop import follow, located
from ftmkit.live.recorder import recording_sessions
from ftmkit.live.sinks.web_map import WebMap
from ftmkit.livemap import LiveMap


def recorded(sessions, path):
    with recording_sessions(path) as sink:
        yield from follow(map(dict, sessions), [sink])


def locate_live(stream, tags, sinks, count=None, speed=1):
    return [*islice(located(stream, sinks, tags, speed), count)]


@contextmanager
def map_of(locator, *options, **more):
    """The LiveMap that these options ask for, if any."""
    made = []

    def kept(*arguments):
        made.append(LiveMap(*arguments))
        return made[0]

    job = Job(POSITIONS, locator=locator)
    with patch("ftmkit.livemap.LiveMap", kept), WebMap(*options, **more).open(job):
        yield next(iter(made), None)
