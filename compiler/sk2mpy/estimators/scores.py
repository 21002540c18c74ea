"""A gain and an offset for a model's scores, folded into its last node."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..ir import LEAF
from ..nodes import Forest, Neighbours, Tree
from .registry import Lowered


def rescaled(model: Lowered, gain: ArrayLike, offset: ArrayLike) -> Lowered:
    """The model whose scores are `gain * score + offset`. Either may have a number for each."""
    node: Any = model.nodes[-1]
    gains, offsets = np.ravel(gain), np.ravel(offset)
    update: dict[str, Any]
    if isinstance(node, Tree):
        node = _with_leaves(node, gains.item(), offsets.item())
    elif isinstance(node, Neighbours):
        node = node.model_copy(update={"targets": (node.targets * gains + offsets).tolist()})
    else:
        update = {"bias": (node.bias * gains + offsets).tolist()}
        if isinstance(node, Forest):
            groups = zip(node.trees, np.broadcast_to(gains, len(node.trees)), strict=True)
            update["trees"] = [[_with_leaves(tree, by) for tree in trees] for trees, by in groups]
        else:
            update["weights"] = (node.weights * gains[:, None]).tolist()
        node = node.model_copy(update=update)
    return replace(model, nodes=[*model.nodes[:-1], node])


def _with_leaves(tree: Tree, gain: float, offset: float = 0) -> Tree:
    value = np.array(tree.value)
    value[np.equal(tree.feature, LEAF)] = gain * tree.leaf_values + offset
    return tree.model_copy(update={"value": value.tolist()})
