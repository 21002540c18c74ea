"""The kernel of all trees and their ensembles."""

from collections.abc import Callable

from . import Buffer, Table, unrolled


def trees(
    x: Table,
    out: Buffer,
    groups: int,
    first_tree: Table,
    first_leaf: Table,
    link: Table,
    bits: int,
    threshold: Table,
    leaf: Table,
    bias: Table,
    shift: Table,
    classes: int,
    mixed: int,
    shares: Table,
    cut: int,
    top: Callable[[], None],
    chosen: Table,
    waiting: int,
) -> None:
    """Walk each tree. A split's link holds its input, and the count of leaves on its left."""
    for c in unrolled(classes):
        out[c] = 0
    for k in range(groups):
        total = bias[k]
        top()  # of trees that are cut. It leaves so many subtrees waiting in `chosen`
        for tree in range(first_tree[k], waiting if cut else first_tree[k + 1]):
            at = first_leaf[chosen[tree] if cut else tree]
            others = first_leaf[(chosen[tree] if cut else tree) + 1] - at - 1
            split = at - (chosen[tree] if cut else tree)
            while others:
                left = link[split]
                if x[left & (1 << bits) - 1] <= threshold[split]:
                    others = (left >> bits) - 1
                    split += 1
                else:
                    left >>= bits
                    others -= left
                    split += left
                    at += left
            if not classes:
                total += leaf[at]
            elif not mixed:  # a leaf is a class
                out[leaf[at]] += 1
            else:  # it names the shares of all classes but the last
                at = leaf[at] * (classes - 1)
                for c in unrolled(classes - 1):
                    out[c] += shares[at + c]
        if not classes:
            out[k] = total >> shift[k]
        elif mixed:  # the last class has what the others leave of the bias
            for c in unrolled(classes - 1):
                total -= out[c]
            out[classes - 1] = total
