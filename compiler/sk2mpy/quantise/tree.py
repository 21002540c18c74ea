"""A tree in integers, with its scalers folded into the thresholds."""

import numpy as np
from numpy.typing import NDArray

from ..coding import EXACT, Coding, Fixed, FloatOrder
from ..errors import CompileError
from ..form import LEAF, Floats, Ints
from ..graph import Affine, Tree, as_float32
from ..program import MAX_TREE_NODES, IntTree, Stage
from .steps import fraction_bits


def quantise_tree(
    scalers: list[Affine], tree: Tree, count: int, whole_inputs: bool, output_step: float | None
) -> tuple[list[Coding], list[Stage], float]:
    if len(tree.value) > MAX_TREE_NODES:
        raise CompileError(
            f"The tree has {len(tree.value)} nodes and the limit is {MAX_TREE_NODES}: "
            "fit it with max_leaf_nodes or min_samples_leaf."
        )
    coding = Fixed(shift=0, low=-EXACT, high=EXACT) if whole_inputs else FloatOrder()
    feature, value = np.array(tree.feature), np.array(tree.value)
    leaf = feature == LEAF
    step = output_step or 2.0 ** -fraction_bits(np.abs(value[leaf]).max(), EXACT)
    codes = np.empty(len(value), dtype=np.int64)
    codes[leaf] = np.clip(np.rint(value[leaf] / step), -(2**31), 2**31)
    codes[~leaf] = _last_codes_going_left(coding, scalers, feature[~leaf], value[~leaf])
    stage = IntTree(feature=tree.feature, right=tree.right, value=codes.tolist())
    return [coding] * count, [stage], step


def _last_codes_going_left(
    coding: Coding, scalers: list[Affine], feature: Ints, threshold: Floats
) -> Ints:
    """Found by bisection through the scalers' own arithmetic: inverting them would round."""

    def goes_left(values: Floats) -> NDArray[np.bool_]:
        for scaler in scalers:
            values = scaler.run(values, feature)
        return as_float32(values) <= threshold

    if isinstance(coding, FloatOrder):
        ends = np.array([[-1e30], [-1e-45], [1e-45], [1e30]])
        if (goes_left(ends) != goes_left(coding.decode(coding.encode(ends)))).any():
            raise CompileError("The tree splits below 1e-19 or above 1e19 in size: change units.")
    left = np.full(len(feature), coding.low - 1)
    right = np.full(len(feature), coding.high + 1)
    while (unsettled := right - left > 1).any():
        middle = np.clip((left + right) // 2, coding.low, coding.high)
        is_left = goes_left(coding.decode(middle))
        left = np.where(unsettled & is_left, middle, left)
        right = np.where(unsettled & ~is_left, middle, right)
    return left
