"""The command that needs neither board nor data."""

from ..live.sinks.web_map import WebMap
from .groups import grouped
from .options import Native


@grouped
def demo(web_map: WebMap, native: Native = True) -> None:
    """Survey, train, compile and run, all on simulated data.

    With --map, follow simulated tags through a flat instead. Ctrl-C stops.
    """
    from ..demo import demo, demo_walk

    demo_walk(web_map, native) if web_map.is_wanted else demo(native)
