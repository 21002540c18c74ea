from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from ..errors import CompileError
from ..form import LEAF
from ..graph import Node, Tree
from .registry import lowers


@lowers(DecisionTreeRegressor, ExtraTreeRegressor)
def _tree(model: Any) -> list[Node]:
    if model.n_outputs_ != 1:
        raise CompileError("Several outputs are not supported.")
    tree = model.tree_
    left, right = tree.children_left, tree.children_right
    order, waiting = [], [0]
    while waiting:  # a tree grown best first is not stored in pre-order
        order.append(node := waiting.pop())
        if left[node] >= 0:
            waiting += [right[node], left[node]]
    split = left[order] >= 0
    # A tree fitted on NaN has splits at infinity, which send every number left.
    threshold = np.nan_to_num(tree.threshold[order])
    return [
        Tree(
            feature=np.where(split, tree.feature[order], LEAF).tolist(),
            right=np.where(split, np.argsort(order)[right[order]], 0).tolist(),
            value=np.where(split, threshold, tree.value[order, 0, 0]).tolist(),
        )
    ]
