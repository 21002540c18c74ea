"""Forms as fields of a file that may come from anywhere: their size is checked before all else.

`compile` has a budget instead. The limits bound the work of a proof, of a module and of an answer.
"""

from typing import Annotated, Any

from pydantic import BeforeValidator
from pydantic_core import PydanticCustomError

from .graph import Graph
from .program import MAX_INPUTS, Program

MAX_STAGES = 16  # or nodes
MAX_UNITS = 512  # of a layer
MAX_TREES = 256
MAX_WEIGHTS = (
    10_000  # of all its layers, its centres or its neighbours. Each takes time in every answer
)
MAX_VALUES = 200_000  # in all its tables


def _within_limits(form: Any) -> Any:
    """`form` is JSON data of any shape."""
    waiting, values, weights, trees = [form], 0, 0, 0
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            _require(_length(part.get("stages") or part.get("nodes")), MAX_STAGES, "stages")
            _require(_length(part.get("inputs")), MAX_INPUTS, "inputs")
            for key in ("source", "left", "powers"):
                _require(_length(part.get(key)), MAX_UNITS, "terms")
            _require(_length(part.get("bias")), MAX_UNITS, "units in a layer")
            if isinstance(rows := part.get("weights") or part.get("points"), list):
                _require(weights := weights + sum(map(_length, rows)), MAX_WEIGHTS, "weights")
            if "feature" in part:
                _require(trees := trees + 1, MAX_TREES, "trees")
        if isinstance(part, dict | list):
            _require(values := values + len(part), MAX_VALUES, "values")
            waiting += part.values() if isinstance(part, dict) else part
    return form


def _length(table: object) -> int:
    return len(table) if isinstance(table, list) else 0


def _require(count: int, most: int, what: str) -> None:
    if count > most:
        limit = {"most": f"{most:,}", "what": what}
        raise PydanticCustomError("too_large", "it is over the limit of {most} {what}", limit)


StoredGraph = Annotated[Graph, BeforeValidator(_within_limits)]
StoredProgram = Annotated[Program, BeforeValidator(_within_limits)]
