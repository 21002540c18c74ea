"""A graph in parts: its core, which the search quantises, and what comes before and after that."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from .encoding import Encoding, Fixed
from .graph import Graph
from .ir import LEAF, Floats
from .nodes import Columns, members, with_members
from .program import Input, Program
from .quantise import Scope
from .quantise.fronts import first_front
from .quantise.heads import classifier, linked
from .quantise.scope import proving
from .samples import with_sides_kept
from .stages import IntColumns, through


@dataclass(frozen=True)
class Parts:
    graph: Graph
    source: list[int]  # the input in each of the columns that the model reads
    fill: Floats  # what takes the place of NaN in each
    fronts: list[Program]
    core: Graph
    samples: Floats  # the core's
    scope: Scope  # the core's
    output_step: float | None
    clamp: bool

    @classmethod
    def of(cls, graph: Graph, rows: Floats, scope: Scope, clamp: bool) -> "Parts":
        source, fill, core = _without_columns(graph)
        rows = np.where(np.isnan(rows[:, source]), fill, rows[:, source])
        step, has_head = scope.output_step, bool(graph.link or graph.classes)
        scope = replace(scope, names=core.inputs, ranges=scope.ranges[source], one_step=has_head)
        scope, fronts = replace(scope, output_step=None if has_head else step), []
        exact, steps = rows, core.nodes[:-1]
        while found := first_front(core, scope):
            front, core = found
            fronts.append(front)
            rows = through(front.stages, front.encode(rows)).astype(float)
            ranges = np.array(front.bounds()[-1], dtype=float)
            scope = replace(scope, names=core.inputs, ranges=ranges, whole_inputs=True, wide=True)
        if fronts and core.has_trees:  # XGBoost's thresholds are the very values that it has seen
            exact = reduce(lambda values, step: step.run(values), steps, exact)
            core = with_sides_kept(core, exact, core.scaled(rows))
        return cls(graph, source, fill, fronts, core, rows, scope, step, clamp)

    @proving()
    def around(self, core: Program) -> Program:
        """The complete program, given that of the core."""
        fields: dict[str, Any] = dict(core)
        if link := self.graph.link:
            fields |= linked(link, core, self.core.run(self.samples), self.output_step)
            fields["ceiling"] *= not self.clamp
        if classes := self.graph.classes:
            fields["classifier"] = classifier(classes, core)
        fields["stages"] = [stage for each in self.fronts for stage in each.stages] + fields[
            "stages"
        ]
        codings = [each.coding for each in [*self.fronts, core][0].inputs]
        if self.source != [*range(len(self.graph.inputs))] or not np.isnan(self.fill).all():
            pairs = zip(codings, np.nan_to_num(self.fill)[:, None], strict=True)
            fill = [int(coding.encode(value)[0]) for coding, value in pairs]
            fields["stages"].insert(0, IntColumns(source=self.source, fill=fill))
        return Program.model_validate(fields | {"inputs": self._inputs(codings)})

    def _inputs(self, codings: list[Encoding]) -> list[Input]:
        used = dict(zip(self.source, codings, strict=True))
        # Trees that read the inputs themselves are right for any value.
        checked = not self.clamp and bool(self.fronts or not self.core.has_trees)
        unused = Fixed(shift=0, low=0, high=0) if isinstance(codings[0], Fixed) else codings[0]
        return [
            Input(
                name=name,
                coding=used.get(i, unused),
                optional=not needed,
                checked=checked and i in used,
            )
            for i, (name, needed) in enumerate(
                zip(self.graph.inputs, self.graph.needed, strict=True)
            )
        ]


def _without_columns(graph: Graph) -> tuple[list[int], Floats, Graph]:
    """The source and the fill of each column, and the rest of the graph, less its head."""
    source, fill = graph.columns.source, np.array(graph.columns.fill, dtype=float)
    *steps, model = graph.nodes[isinstance(graph.nodes[0], Columns) :]
    if graph.routes_nan:
        # A split reads a copy of its column, in which NaN is the lowest value or the highest.
        def copies(tree: Any) -> list[tuple[int, bool]]:
            sides = zip(tree.feature, tree.missing_left or [False] * len(tree.right), strict=True)
            return [(i, left and bool(np.isnan(fill[i]))) for i, left in sides]

        read = {copy for tree in members(model) for copy in copies(tree) if copy[0] != LEAF}
        place = {copy: i for i, copy in enumerate(sorted(read) or [(0, False)])}
        model = with_members(
            model,
            lambda tree: {
                "feature": [place.get(c, LEAF) for c in copies(tree)],
                "missing_left": [],
            },
        )
        columns, left = np.transpose([*place])
        source = [source[i] for i in columns]
        fill = np.where(np.isnan(fill[columns]), np.where(left, -np.inf, np.inf), fill[columns])
        steps = [
            step.model_copy(
                update={name: [terms[i] for i in columns] for name, terms in step if name != "kind"}
            )
            for step in steps
        ]
    return source, fill, Graph(inputs=[graph.inputs[i] for i in source], nodes=[*steps, model])
