"""A word's merges as a tree, from its bytes up to its tokens, at any step on the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.bpe.trace import Trace
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.painting.chips import tint

_GAP, _PRE_TOKEN_GAP = 3, 17
_NODE, _RANK, _MARGIN = 20, 12, 3
_LOWEST_LEVEL, _TALLEST_LEVEL = 35, 52
_PICTURE_SCALE = 2
_SMALLEST_SCALE = 0.9  # times the zoom; a larger tree scrolls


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


class Forest(NamedTuple):
    nodes: list[Node]
    borders: list[float]  # between pre-tokens
    width: float
    levels: int

    def standing(self, step: int) -> set[Node]:
        """Returns the parts as they are after this many merges."""
        made = {node for node in self.nodes if node.step <= step}
        return made - {child for node in made for child in node.children}


def lay_out(traces: Sequence[Trace], width_of: Callable[[bytes, int | None], float]) -> Forest:
    nodes: list[Node] = []
    borders, left, step = [], 0.0, 0
    for trace in traces:
        parts = []
        for piece in trace.start:
            width = width_of(piece, None)
            parts.append(Node(piece, width, span=width + _GAP))
        nodes += parts
        for merge in trace.merges:
            step += 1
            pair = parts[merge.position], parts[merge.position + 1]
            piece = merge.left + merge.right
            width = width_of(piece, merge.rank)
            level = 1 + max(each.level for each in pair)
            span = max(width + _GAP, sum(each.span for each in pair))
            merged = Node(piece, width, pair, step, merge.rank, level, span)
            nodes.append(merged)
            parts[merge.position : merge.position + 2] = [merged]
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


def _rank_label(rank: int | None) -> str:
    return "" if rank is None else f"rank {rank}"


class MergeTree(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        tooltip = (
            "From bytes at the bottom to tokens at the top. A merge's rank is its place in the "
            "order of learning: the lowest goes first. The text is first cut into words and "
            "signs (pre-tokens) at the dashed lines, and nothing merges across them."
        )
        named(self, name, "Merge tree", tooltip)
        self._font, self._rank_font = theme.text_font(12), theme.label_font(10)
        self._zoom = 1.0
        self.largest_scale = 1.25  # times the zoom: how far it grows into spare room
        self.step = 0
        self.forest = lay_out([], self._width_of)

    def show_traces(self, traces: Sequence[Trace], zoom: float) -> None:
        self.forest, self._zoom = lay_out(traces, self._width_of), zoom
        self.setMinimumSize(self._natural_size() * (_SMALLEST_SCALE * zoom))
        self.update()

    def _width_of(self, piece: bytes, rank: int | None) -> float:
        label = QFontMetricsF(self._font).horizontalAdvance(visible_bytes(piece)) + 9
        return max(label, QFontMetricsF(self._rank_font).horizontalAdvance(_rank_label(rank)) + 2)

    def _natural_size(self) -> QSize:
        height = (self.forest.levels - 1) * _LOWEST_LEVEL + _NODE + _RANK
        return QSize(round(self.forest.width) + 2 * _MARGIN, height + 2 * _MARGIN)

    def picture_size(self) -> QSize:
        return self._natural_size() * _PICTURE_SCALE + QSize(16, 16)

    @property
    def scale(self) -> float:
        natural = self._natural_size()
        fits = min(self.width() / natural.width(), self.height() / natural.height())
        return min(self.largest_scale * self._zoom, fits)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._draw(painter, self.size(), self.scale)

    def draw(self, painter: QPainter) -> None:
        self._draw(painter, self.picture_size(), _PICTURE_SCALE)

    def _draw(self, painter: QPainter, size: QSize, scale: float) -> None:
        colours, forest, natural = theme.current(), self.forest, self._natural_size()
        spare = size.height() / scale - natural.height()
        rise = min(_TALLEST_LEVEL, _LOWEST_LEVEL + spare / max(1, forest.levels - 1))
        floor = _MARGIN + _RANK + (forest.levels - 1) * rise
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        room_below = size.height() / scale - floor - _NODE - _MARGIN
        painter.translate((size.width() / scale - forest.width) / 2, room_below / 2)

        def box(node: Node) -> QRectF:
            return QRectF(node.x - node.width / 2, floor - node.level * rise, node.width, _NODE)

        painter.setPen(QPen(QColor(colours.faint), 1, Qt.PenStyle.DashLine))
        for x in forest.borders:
            painter.drawLine(QPointF(x, _MARGIN), QPointF(x, floor + _NODE))
        for node in forest.nodes:
            painter.setOpacity(1 if node.step <= self.step else 0.25)
            painter.setPen(
                QPen(QColor(colours.accent if node.step == self.step else colours.faint), 1)
            )
            for child in node.children:
                lift = _RANK - 1 if child.children else 0
                # It leaves sideways and drops straight, so that it passes the nodes between.
                start = max(box(node).left() + 4, min(child.x, box(node).right() - 4))
                bottom = box(node).bottom()
                edge = QPainterPath(QPointF(start, bottom))
                edge.quadTo(child.x, bottom + 2, child.x, box(child).top() - lift)
                painter.strokePath(edge, painter.pen())
        standing = sorted(forest.standing(self.step), key=lambda node: node.x)
        fills = {node: tint(colours, position) for position, node in enumerate(standing)}
        for node in forest.nodes:
            self._draw_node(painter, node, box(node), fills.get(node, colours.surface), colours)

    def _draw_node(
        self, painter: QPainter, node: Node, box: QRectF, fill: str, colours: theme.Theme
    ) -> None:
        is_latest = node.step == self.step > 0
        painter.setOpacity(1 if node.step <= self.step else 0.25)
        painter.setPen(
            QPen(QColor(colours.accent if is_latest else colours.outline), 2 if is_latest else 1)
        )
        painter.setBrush(QColor(fill))
        painter.drawRoundedRect(box, 4, 4)
        painter.setFont(self._font)
        painter.setPen(QColor(colours.text))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, visible_bytes(node.piece))
        if node.rank is not None:
            painter.setFont(self._rank_font)
            painter.setPen(QColor(colours.link if is_latest else colours.muted))
            above = QRectF(box.x() - 20, box.y() - _RANK, box.width() + 40, _RANK)
            painter.drawText(above, Qt.AlignmentFlag.AlignCenter, _rank_label(node.rank))
