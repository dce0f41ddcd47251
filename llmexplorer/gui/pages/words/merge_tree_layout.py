"""Where the nodes of a merge tree go: bytes along the bottom, each merge above its two parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from llmexplorer.core.bpe.trace import Trace

_GAP, _PRE_TOKEN_GAP = 3, 17


@dataclass(eq=False)
class Node:
    piece: bytes
    width: float
    children: tuple["Node", ...] = ()
    step: int = 0  # the merge that made it, from 1; 0 for a byte
    rank: int | None = None
    level: int = 0
    span: float = 0  # the width that it needs with all that is below it
    x: float = 0  # its centre


@dataclass(frozen=True)
class Forest:
    nodes: list[Node]
    borders: list[float]  # between pre-tokens
    width: float
    levels: int

    def standing(self, step: int) -> set[Node]:
        """The parts as they are after this many merges."""
        made = {node for node in self.nodes if node.step <= step}
        return made - {child for node in made for child in node.children}


def lay_out(traces: Sequence[Trace], width_of: Callable[[bytes, int | None], float]) -> Forest:
    nodes: list[Node] = []
    borders, left, step = [], 0.0, 0
    for trace in traces:
        parts = [
            Node(piece, width := width_of(piece, None), span=width + _GAP) for piece in trace.start
        ]
        nodes += parts
        for merge in trace.merges:
            step += 1
            pair, piece = (
                tuple(parts[merge.position : merge.position + 2]),
                merge.left + merge.right,
            )
            width, level = width_of(piece, merge.rank), 1 + max(each.level for each in pair)
            span = max(width + _GAP, sum(each.span for each in pair))
            nodes.append(Node(piece, width, pair, step, merge.rank, level, span))
            parts[merge.position : merge.position + 2] = nodes[-1:]
        for root in parts:
            _place(root, left)
            left += root.span
        borders.append(left + _PRE_TOKEN_GAP / 2)
        left += _PRE_TOKEN_GAP
    levels = 1 + max((node.level for node in nodes), default=0)
    return Forest(nodes, borders[:-1], max(0, left - _PRE_TOKEN_GAP), levels)


def _place(node: Node, left: float) -> None:
    node.x = left + node.span / 2
    left += (node.span - sum(child.span for child in node.children)) / 2
    for child in node.children:
        _place(child, left)
        left += child.span
