"""The steps before a model that it cannot absorb, each as a program of its own.

What follows such a program takes its integer answers as inputs.
"""

import math
from dataclasses import replace

import numpy as np

from ..errors import CompileError
from ..graph import Graph
from ..ir import Ints
from ..nodes import Affine, Dense, Node, Products, Squash
from ..program import Program
from ..stages import IntProducts
from .fixed import Entry, bit_length
from .network import quantise_network
from .scope import Scope, proving

MAX_TERMS = 512  # of a polynomial
_TERM_BITS = 15


def merged(graph: Graph) -> Graph:
    """With each run of linear nodes after the first scalers as one."""
    nodes: list[Node] = []
    for node in graph.nodes:
        last = nodes[-1] if nodes else None
        if isinstance(node, Affine) and isinstance(last, Dense | Products | Squash):
            gain = np.divide(node.gain, node.scale)
            bias = node.run(np.zeros((1, len(gain))))[0]
            node = Dense(weights=np.diag(gain).tolist(), bias=bias.tolist())
        if isinstance(node, Dense) and isinstance(last, Dense) and not last.relu:
            weights, bias = np.dot(node.weights, last.weights), np.dot(node.weights, last.bias)
            nodes[-1] = Dense(
                weights=weights.tolist(), bias=(bias + node.bias).tolist(), relu=node.relu
            )
        else:
            nodes.append(node)
    return graph.model_copy(update={"nodes": nodes})


def first_front(graph: Graph, scope: Scope) -> tuple[Program, Graph] | None:
    """The program of the first such step, and the rest of the graph."""
    scalers, (node, *rest) = graph.scalers, graph.nodes[len(graph.scalers) :]
    if isinstance(node, Products):
        program, link = _polynomial(graph, node, scope)
    elif isinstance(node, Dense) and rest and not node.relu and not isinstance(rest[0], Squash):
        projection = Graph(inputs=graph.inputs, nodes=[*scalers, node])
        program = quantise_network(projection, replace(scope, output_step=None, one_step=False))
        zeros, ones = ([value] * len(node.bias) for value in (0.0, 1.0))
        link = Affine(centre=zeros, scale=ones, gain=program.output_steps, shift=zeros)
    else:
        return None
    names = [f"v{i}" for i in range(len(program.output_steps))]
    return program, merged(Graph(inputs=names, nodes=[link, *rest]))


@proving()
def _polynomial(graph: Graph, node: Products, scope: Scope) -> tuple[Program, Node]:
    """Products of the centred inputs, which keep their bits, and the sums that make the node's."""
    entry = Entry.of(scope, _TERM_BITS + 1)
    if entry.values.top.max() + 1 >> 1 == 2**_TERM_BITS:  # whose square would be one too many
        entry = Entry.of(scope, _TERM_BITS)
    values, powers = entry.values.through(graph.scalers), np.array(node.powers)
    centre, count = (values.top + 1) // 2, len(scope.names)
    terms = _terms(powers)
    index = {term: place for place, term in enumerate(terms)}
    sizes, worth = centre.tolist(), [1.0] * count
    factors = []
    for term in terms[count:]:
        last = int(np.flatnonzero(term)[-1])
        factor = index[(*term[:last], term[last] - 1, *term[last + 1 :])]
        down = max(int(bit_length(sizes[factor] * sizes[last])) - _TERM_BITS, 0)
        factors.append((factor, last, down))
        sizes.append(sizes[factor] * sizes[last] >> down)
        worth.append(worth[factor] * 2**down)
    left, right, shift = np.reshape(factors, (-1, 3)).T.tolist()
    stage = IntProducts(centre=centre.tolist(), left=left, right=right, shift=shift)

    # By the binomial theorem, for each input is middle + step * value.
    middle, own = values.offset + values.step * centre, np.array(terms)
    comb = np.vectorize(math.comb, otypes=[float])
    weights = [
        (comb(row, own) * middle ** (row - own).clip(0) * values.step**own).prod(axis=1) * worth
        for row in powers
    ]
    # Each shift rounds down, by half a unit on average.
    bias = node.run(middle[None])[0] + np.array(weights)[:, count:] @ np.greater(shift, 0) / 2
    sums = Dense(weights=np.array(weights).tolist(), bias=bias.tolist())
    return scope.program(entry.codings, [entry.stage, stage], [1] * len(terms)), sums


def _terms(powers: Ints) -> list[tuple[int, ...]]:
    """The powers of the inputs themselves, and then of every product that divides one given."""
    inputs = [*map(tuple, np.eye(powers.shape[1], dtype=int).tolist())]
    found, waiting = set(), [*map(tuple, powers.tolist())]
    while waiting:
        if sum(term := waiting.pop()) > 1 and term not in found:
            found.add(term)
            waiting += [(*term[:i], n - 1, *term[i + 1 :]) for i, n in enumerate(term) if n]
        if len(inputs) + len(found) > MAX_TERMS:
            raise CompileError(f"The polynomial has more than the limit of {MAX_TERMS} terms.")
    return inputs + sorted(found, key=lambda term: (sum(term), term))
