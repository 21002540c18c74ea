"""An ensemble with fewer leaves: the splits that mattered least in training go first."""

from dataclasses import dataclass

import numpy as np

from ..graph import Graph
from ..ir import LEAF, Floats
from ..nodes import ClassForest, Forest, Member, members
from ..program import Program
from ..quantise import Scope, quantise
from .probes import Probes

_FEW_SPLITS = 16  # to a tree. Below this, an average may do better with fewer trees


class Pruned:
    """`program(n)` has at most n splits."""

    item_bytes, fixed_bytes = 4, 2500

    def __init__(self, graph: Graph, scope: Scope, probes: Probes) -> None:
        forest = graph.nodes[-1]
        assert isinstance(forest, Forest | ClassForest)
        self._graph, self._forest, self._scope, self._probes = graph, forest, scope, probes
        self._spread = probes.answers.std(axis=0) + 1e-200  # so that each output counts alike
        if isinstance(forest, ClassForest):
            shares, self._spread = np.array(forest.shares), np.ones_like(self._spread)
            rows = [
                np.where(np.equal(t.feature, LEAF), t.value, 0).astype(int) for t in forest.trees
            ]
            self._trees = [[*map(_Ranked.of, forest.trees, (shares[each] for each in rows))]]
        else:
            self._trees = [
                [_Ranked.of(tree, np.array(tree.value)[:, None], spread) for tree in trees]
                for trees, spread in zip(forest.trees, self._spread, strict=True)
            ]
        self.most = sum(tree.splits for tree in members(forest))

    def program(self, count: int) -> Program:
        kept = max(map(len, self._trees))
        best = self._pruned(count, kept)
        if not getattr(self._forest, "averaged", True) or count >= self.most:
            return quantise(best, self._scope)
        least_miss = self._miss(best)
        while kept := kept * 2 // 3:
            fewer = self._pruned(count, kept)
            if (miss := self._miss(fewer)) < least_miss:
                best, least_miss = fewer, miss
            elif miss > least_miss and count > _FEW_SPLITS * kept * len(self._trees):
                break
        return quantise(best, self._scope)

    def _pruned(self, count: int, kept: int) -> Graph:
        groups = [trees[:kept] for trees in self._trees]
        worths = np.sort(np.concatenate([tree.worth for trees in groups for tree in trees]))
        threshold = worths[-count - 1] if count < len(worths) else -np.inf
        cut = [[tree.above(threshold) for tree in trees] for trees in groups]
        if isinstance(self._forest, ClassForest):
            return self._graph.with_last(ClassForest.of(*map(list, zip(*cut[0], strict=True))))
        trees = [[tree for tree, _ in group] for group in cut]
        return self._graph.with_last(self._forest.model_copy(update={"trees": trees}))

    def _miss(self, graph: Graph) -> float:
        """On new rows, as on its own a forest is best mimicked by recalling their noise."""
        new = self._probes.blurred
        misses = (graph.run(self._probes.rows[new]) - self._probes.answers[new]) / self._spread
        return float((misses**2).mean())


@dataclass(frozen=True)
class _Ranked:
    tree: Member
    mean: Floats  # each node's answers, were it a leaf
    worth: Floats  # of each split, and never more than its parent's. A leaf has -1
    parent_worth: Floats

    @classmethod
    def of(cls, tree: Member, answers: Floats, spread: float = 1) -> "_Ranked":
        """`answers` has a row for each node, of which those of the leaves count."""
        splits = [node for node, feature in enumerate(tree.feature) if feature != LEAF]
        means, worth, weight = answers.T.tolist(), [-1.0] * len(tree.value), tree.weight
        for node in reversed(splits):
            left, right, gain = node + 1, tree.right[node], 0.0
            share = weight[right] / (weight[left] + weight[right] or 1)
            for mean in means:
                gap = mean[right] - mean[left]
                mean[node] = mean[left] + share * gap
                gain += weight[left] * share * (gap / spread) ** 2
            # A weak split may be the way to a strong one, and then they share its gain.
            worth[node] = max(gain, (gain + max(worth[left], worth[right])) / 2)
        parent_worth = [np.inf] * len(worth)
        for node in splits:
            worth[node] = min(worth[node], parent_worth[node])
            parent_worth[node + 1] = parent_worth[tree.right[node]] = worth[node]
        return cls(tree, np.transpose(means), np.array(worth), np.array(parent_worth))

    def above(self, threshold: float) -> tuple[Member, Floats]:
        """The tree of the splits that are worth more than `threshold`, and its nodes' answers."""
        nodes = np.flatnonzero(self.parent_worth > threshold)
        split, tree = self.worth[nodes] > max(threshold, -1), self.tree
        feature, right, value, weight = (
            [column[node] for node in nodes.tolist()]
            for column in (tree.feature, tree.right, tree.value, tree.weight)
        )
        member = Member(
            feature=np.where(split, feature, LEAF).tolist(),
            right=np.where(split, np.searchsorted(nodes, right), 0).tolist(),
            value=np.where(split, value, self.mean[nodes, 0]).tolist(),
            weight=weight,
        )
        return member, self.mean[nodes]
