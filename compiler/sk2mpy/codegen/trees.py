"""Trees as tables to walk, and their top levels as branches, which are four times as fast."""

from collections.abc import Iterator

import numpy as np

from ..ir import LEAF, Ints
from ..kernels.trees import trees
from ..stages import IntForest, IntTree, Stage, Votes, trees_of
from .calls import Call, Scratch, Variable
from .specialise import Statements

_Part = tuple[IntTree, int, int]  # a subtree: its tree, its root, and the node after its last


def walk_call(stage: Stage, count: int, levels: int) -> Call:
    """`count` is that of the stage's inputs."""
    members = trees_of(stage)
    groups = [*map(len, stage.trees)] if isinstance(stage, IntForest) else [len(members)]
    sums: dict[str, object] = dict(bias=[0], shift=[0], classes=0, mixed=0, shares=[])
    if isinstance(stage, IntForest):
        sums |= dict(bias=stage.bias, shift=stage.shift)
    elif isinstance(stage, Votes):
        shares, total = np.array(stage.shares), sum(stage.shares[0])
        sums |= dict(classes=shares.shape[1], mixed=total != 1, shares=shares[:, :-1])
        sums |= dict(bias=[total * len(members)])

    top = _Top(stage, levels)
    parts = top.parts if levels else [(tree, 0, len(tree.value)) for tree in members]
    feature, value, on_left = np.hstack([np.zeros((3, 0), int), *map(_columns, parts)])
    split, bits, leaf = feature != LEAF, (count - 1).bit_length(), value[feature == LEAF]
    if isinstance(stage, Votes) and not sums["mixed"]:
        leaf = np.argmax(stage.shares, axis=1)[leaf]
    return trees, sums | dict(
        groups=len(groups),
        first_tree=np.cumsum([0, *groups]),
        first_leaf=np.cumsum([0, *((end - root + 1) // 2 for _, root, end in parts)]),
        link=(on_left << bits | feature)[split],
        bits=bits,
        threshold=value[split],
        leaf=leaf,
        cut=int(levels > 0),
        top=Statements("\n".join(top.lines)),
        chosen=Scratch(len(members)),
        waiting=Variable() if parts and len(members) > 1 else int(bool(parts)),
    )


def _columns(part: _Part) -> Ints:
    """Each node's input, its value, and the leaves on its left. n leaves take 2n - 1 nodes."""
    tree, root, end = part
    on_left = np.subtract(tree.right[root:end], range(root, end)) // 2
    return np.array([tree.feature[root:end], tree.value[root:end], on_left])


class _Top:
    """The branches. Each ends in a leaf, or chooses one of `parts` to be walked."""

    def __init__(self, stage: Stage, levels: int) -> None:
        self._stage, self._levels, members = stage, levels, trees_of(stage)
        self._is_single = len(members) == 1
        self.parts: list[_Part] = []
        self.lines: list[str] = []
        for tree in members * bool(levels):
            self.lines += self._branch(tree, 0, len(tree.value), 0)
        self.lines[:0] = ["waiting = 0"] * bool(self.parts and not self._is_single)

    def _branch(self, tree: IntTree, node: int, end: int, depth: int) -> Iterator[str]:
        if tree.feature[node] == LEAF and not self._is_single:
            yield from self._added(tree.value[node])
        elif tree.feature[node] == LEAF or depth == self._levels:
            yield f"chosen[{0 if self._is_single else 'waiting'}] = {len(self.parts)}"
            yield from ["waiting += 1"] * (not self._is_single)
            self.parts.append((tree, node, end))
        else:
            right = tree.right[node]
            yield f"if x[{tree.feature[node]}] <= {tree.value[node]}:"
            yield from (f" {line}" for line in self._branch(tree, node + 1, right, depth + 1))
            yield "else:"
            yield from (f" {line}" for line in self._branch(tree, right, end, depth + 1))

    def _added(self, leaf: int) -> list[str]:
        if not isinstance(self._stage, Votes):
            return [f"total += {leaf}"]
        shares = self._stage.shares[leaf]
        counted = shares if sum(shares) == 1 else shares[:-1]
        return [f"out[{c}] += {share}" for c, share in enumerate(counted) if share] or ["pass"]
