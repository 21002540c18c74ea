"""The live map and the set-up page in the browser."""

from .live_map import LiveMap
from .plan import Plan, read_plan

__all__ = ["LiveMap", "Plan", "read_plan"]
