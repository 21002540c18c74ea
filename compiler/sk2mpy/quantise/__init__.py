"""From the float form to the integer form, node for node."""

from ..graph import Graph
from ..nodes import Neighbours
from ..program import Program
from .neighbours import quantise_neighbours
from .network import quantise_network
from .scope import Scope
from .tree import quantise_trees

__all__ = ["Scope", "quantise"]


def quantise(graph: Graph, scope: Scope) -> Program:
    """A kernel sum has no such form: `budget` fits one to it."""
    if isinstance(graph.nodes[-1], Neighbours):
        return quantise_neighbours(graph, scope)
    return quantise_trees(graph, scope) if graph.has_trees else quantise_network(graph, scope)
