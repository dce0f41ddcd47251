"""IDs, the rows that they pick and their sum, side by side. Only what is in view is sketched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QEvent, QLineF, QPoint, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from llmexplorer.core.model.embeddings import Floats
from llmexplorer.gui.pages.model.embeddings.marks import (
    ABOVE_ZERO,
    BELOW_ZERO,
    LEFT,
    MIDDLE,
    RIGHT,
    Token,
    add_chip,
    mono,
)
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named, plain_tooltip
from llmexplorer.gui.widgets.painting.sketch import Lettering, Mark, Repainter, Sketch, shade
from llmexplorer.gui.widgets.zoom import content_px, px, zoom

MOST_COLUMNS = 8  # of one table in view
_HEAD, _ROW, _FOOT = 42, 31, 26
_CELL, _DOTS, _SIGN = 54, 20, 34
_CHIP, _IDS, _CAPTION = 84, 156, 190
_EXAMPLE_CELL, _EXAMPLE_ROW, _EXAMPLE_IDS, _LINKS = 72, 27, 84, 86
_ROW_NUMBER = 24
# In a narrow drawing, parts move together, and shapes take the place of subtitles.
_ROOMY_WIDTH, _CLOSE_SIGN, _CLOSE_LINKS, _CLOSE_EXAMPLE_CELL = 660, 22, 36, 66
_LEAST_WIDTH, _LEAST_EXAMPLE_WIDTH = 480, 556
_LOWEST_ROW, _LOWEST_EXAMPLE_ROW = 23, 20
_HEADING, _SMALL = Lettering(13, is_bold=True), Lettering(12)


class Line(NamedTuple):
    """One place of the window."""

    token: Token
    position: int
    rows: Sequence[Floats | None]  # of each block, from `Scene.first_known` on


class Block(NamedTuple):
    title: str
    subtitle: str
    shape: str
    sign: str = ""  # before it


@dataclass(frozen=True)
class Scene:
    ids: Block
    blocks: Sequence[Block]
    count: int
    line_at: Callable[[int], Line]
    width: int
    first_known: int = 0  # the first dimension that the lines hold
    spread: float = 1  # the size of a usual number, which sets the colours
    whole_table: Sequence[Floats | None] = ()  # one so small that it stands beside the IDs


class Drawing(QAbstractScrollArea):
    chosen = Signal(int)  # a line
    columns_moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        named(self, "embeddings", "The window's IDs and their embeddings")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setAutoFillBackground(False)
        self.horizontalScrollBar().setAccessibleName("Dimensions")
        self.scene: Scene | None = None
        self.current, self.hint = 0, ""
        self._tips: list[tuple[QRectF, str]] = []
        self._repainter = Repainter(self.viewport(), self.marks, lambda: self._scale)

    def show_scene(self, scene: Scene | None, current: int = 0, hint: str = "") -> None:
        has_moved = current != self.current
        self.scene, self.current, self.hint = scene, current, hint
        self._fit()
        if has_moved:
            bar = self.verticalScrollBar()
            bar.setValue(min(current, max(bar.value(), current - bar.pageStep() + 1)))
        self._repainter.update_changes()

    @property
    def first_column(self) -> int:
        return self.horizontalScrollBar().value()

    def minimumSizeHint(self) -> QSize:
        return QSize(px(200), content_px(_HEAD + _LOWEST_ROW) + px(_FOOT + 8))

    @property
    def _scale(self) -> float:
        """Returns the zoom, or less where the last block would be beyond the edge."""
        is_example = self.scene is not None and bool(self.scene.whole_table)
        fitting = self.viewport().width() / (_LEAST_EXAMPLE_WIDTH if is_example else _LEAST_WIDTH)
        return min(zoom(), max(1.0, fitting))

    @property
    def _is_close(self) -> bool:
        return self.width() < content_px(_ROOMY_WIDTH)

    @property
    def _sign(self) -> int:
        return _CLOSE_SIGN if self._is_close else _SIGN

    @property
    def _room_for_rows(self) -> float:
        return self.viewport().height() / self._scale - _HEAD - (1 if self._is_close else _FOOT)

    def _column_count(self, scene: Scene) -> int:
        if scene.whole_table:
            return scene.width
        return max(1, min(int(self._room_for_cells(scene) // _CELL), scene.width, MOST_COLUMNS))

    def _room_for_cells(self, scene: Scene) -> float:
        """Returns the width that the cells of one block may take."""
        room = (
            self.viewport().width() / self._scale - _IDS - self._sign * (len(scene.blocks) - 1) - 4
        )
        return room / len(scene.blocks) - _DOTS

    def _cell_width(self, scene: Scene) -> int:
        if scene.whole_table:
            return _CLOSE_EXAMPLE_CELL if self._is_close else _EXAMPLE_CELL
        share = int(self._room_for_cells(scene) // self._column_count(scene))
        return max(_CELL, min(share, _EXAMPLE_CELL))

    def _row_height(self) -> int:
        """Returns less than the usual height if every row then shows, or if room is short."""
        if self.scene is None:
            return _ROW
        table = self.scene.whole_table
        usual, lowest = (_EXAMPLE_ROW, _LOWEST_EXAMPLE_ROW) if table else (_ROW, _LOWEST_ROW)
        share = int(self._room_for_rows // max(1, self.scene.count, len(table)))
        return max(lowest, min(share, usual)) if self._is_close or share >= lowest else usual

    def _fit(self) -> None:
        scene, down, across = self.scene, self.verticalScrollBar(), self.horizontalScrollBar()
        rows = max(1, int(self._room_for_rows // self._row_height()))
        down.setPageStep(rows)
        down.setMaximum(max(0, max(scene.count, len(scene.whole_table)) - rows) if scene else 0)
        columns = self._column_count(scene) if scene else 1
        across.setPageStep(columns)
        across.setMaximum(scene.width - columns if scene else 0)

    def _in_view(self, count: int) -> range:
        bar = self.verticalScrollBar()
        return range(count)[bar.value() : bar.value() + bar.pageStep()]

    def _top_of(self, index: int) -> int:
        return _HEAD + (index - self.verticalScrollBar().value()) * self._row_height()

    def marks(self) -> list[Mark]:
        sketch, scene, colours = Sketch(), self.scene, theme.current()
        self._tips = []
        if scene is None:
            whole = (
                0,
                0,
                self.viewport().width() / self._scale,
                self.viewport().height() / self._scale,
            )
            sketch.write(whole, MIDDLE, self.hint, Lettering(13), colours.muted)
            return sketch.marks
        lines = {index: scene.line_at(index) for index in self._in_view(scene.count)}
        if scene.whole_table:
            self._sketch_whole_table(sketch, scene, lines)
        self._sketch_ids(sketch, scene, lines)
        for number, block in enumerate(scene.blocks):
            if block.sign:
                box = 0, _HEAD, self._sign, len(lines) * self._row_height()
                sketch.write(box, MIDDLE, block.sign, Lettering(19), colours.text)
                sketch.left += self._sign
            rows = {index: line.rows[number] for index, line in lines.items()}
            sketch.left += self._sketch_block(sketch, scene, block, rows, self.current)
        return sketch.marks

    def _sketch_captions(self, sketch: Sketch, block: Block, width: float, count: int) -> None:
        colours, bottom = theme.current(), _HEAD + count * self._row_height() + 4
        sketch.add(_elided, (0, 0, width, 20), block.title, _HEADING, colours.text)
        if self._is_close:
            sketch.add(mono, (0, 19, width, 19), LEFT, block.shape, colours.muted)
        else:
            sketch.add(_elided, (0, 19, width, 19), block.subtitle, _SMALL, colours.muted)
            sketch.add(mono, (0, bottom, width, 20), LEFT, block.shape, colours.muted)
        self._tips.append((QRectF(sketch.left, 0, width, 38), f"{block.title}: {block.subtitle}"))

    def _sketch_ids(self, sketch: Sketch, scene: Scene, lines: dict[int, Line]) -> None:
        colours, height = theme.current(), self._row_height()
        width = _EXAMPLE_IDS if scene.whole_table else _IDS
        self._sketch_captions(sketch, scene.ids, width - 6, len(lines))
        for index, line in lines.items():
            top = self._top_of(index)
            if index and not line.position:  # another document, or the padding
                sketch.fill((0, top - 1, width - 12, 1), colours.outline)
            if line.token.label:
                add_chip(sketch, 0, top + (height - 23) // 2, line.token, _CHIP)
            number, ink = str(line.token.id), colours.text if scene.whole_table else colours.muted
            sketch.add(mono, (width - 84, top, 52, height - 2), RIGHT, number, ink)
            sketch.write((width - 28, top, 20, height - 2), MIDDLE, "→", _SMALL, colours.muted)
            self._tips.append((QRectF(sketch.left, top, width, height), line.token.tip))
        sketch.left += width

    def _sketch_whole_table(self, sketch: Sketch, scene: Scene, lines: dict[int, Line]) -> None:
        colours, table = theme.current(), scene.whole_table
        height, links = self._row_height(), _CLOSE_LINKS if self._is_close else _LINKS
        rows = {index: table[index] for index in self._in_view(len(table))}
        for index in rows:
            box = 0, self._top_of(index), _ROW_NUMBER - 10, height - 2
            sketch.add(mono, box, RIGHT, str(index), colours.muted)
        sketch.left += _ROW_NUMBER
        block = Block("token table", "one row for each ID", f"({len(table)}, {scene.width})")
        picked = scene.line_at(self.current).token.id
        sketch.left += self._sketch_block(sketch, scene, block, rows, picked) + 6
        for index, line in lines.items():
            if line.token.id in rows:
                start, end = (
                    self._top_of(each) + height // 2 - 1 for each in (line.token.id, index)
                )
                ink = colours.text if index == self.current else colours.outline
                sketch.add(
                    _link, (0, min(start, end), links + 34, abs(end - start)), start < end, ink
                )
        sketch.left += links

    def _sketch_block(
        self, sketch: Sketch, scene: Scene, block: Block, rows: dict[int, Floats | None], ring: int
    ) -> float:
        """Returns how wide the block is."""
        colours, height = theme.current(), self._row_height()
        cell = self._cell_width(scene)
        decimals = 4 if scene.whole_table else 2 if scene.spread >= 0.1 else 3
        columns = range(self.first_column, self.first_column + self._column_count(scene))
        has_more = len(columns) < scene.width
        width = len(columns) * cell + (_DOTS if has_more else 0)
        taken = max(width, min(_CAPTION, int(self._room_for_cells(scene)) + _DOTS))
        self._sketch_captions(sketch, block, taken, len(rows))
        for index, values in rows.items():
            top = self._top_of(index)
            for place, dimension in enumerate(columns):
                box, at = (place * cell, top, cell - 2, height - 2), dimension - scene.first_known
                if values is None or not 0 <= at < len(values):
                    sketch.rounded(box, 3, colours.border, 0.35)
                    continue
                value = float(values[at])
                strength = min(1.0, abs(value) / (3 * scene.spread))
                ink = ABOVE_ZERO if value > 0 else BELOW_ZERO
                sketch.rounded(box, 3, ink, round(0.04 + 0.56 * strength, 2))
                text = f"{value:z.{decimals if abs(value) < 10 else 1}f}"
                sketch.add(
                    mono, (place * cell, top, cell - 7, height - 2), RIGHT, text, colours.text
                )
                tip = f"{value:.4f}\ndimension {dimension:,}"
                self._tips.append((QRectF(*box).translated(sketch.left, 0), tip))
            if columns.stop < scene.width:
                sketch.write(
                    (width - _DOTS, top, 16, height - 2), MIDDLE, "…", _SMALL, colours.muted
                )
        if ring in rows:
            sketch.frame((-3, self._top_of(ring) - 1, width + 4, height), 5, colours.text)
        return taken

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            self._repainter.paint(painter, event.region())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if dx:
            self.columns_moved.emit()
        self._repainter.update_all()

    def point_of(self, index: int) -> QPoint:
        return QPoint(_IDS, self._top_of(index) + 12) * self._scale

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, scene = event.position() / self._scale, self.scene
        x, y = point.x(), point.y()
        index = int((y - _HEAD) // self._row_height()) + self.verticalScrollBar().value()
        if scene is None or y < _HEAD:
            return
        if scene.whole_table and x < _ROW_NUMBER + scene.width * self._cell_width(scene):
            ids = [scene.line_at(each).token.id for each in range(scene.count)]
            if index in ids:
                self.chosen.emit(ids.index(index))
        elif index in self._in_view(scene.count):
            self.chosen.emit(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps = {Qt.Key.Key_Up.value: -1, Qt.Key.Key_Down.value: 1}
        if self.scene and event.key() in steps:
            self.chosen.emit(max(0, min(self.current + steps[event.key()], self.scene.count - 1)))
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        point = event.pos().toPointF() / self._scale
        tip = next((text for box, text in self._tips if box.contains(point)), "")
        QToolTip.showText(event.globalPos(), tip and plain_tooltip(tip), self)
        return True


def _elided(painter: QPainter, box: QRectF, text: str, lettering: Lettering, ink: str) -> None:
    painter.setFont(theme.label_font(lettering.pixels, lettering.is_bold))
    painter.setPen(shade(ink))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, LEFT, shown)


def _link(painter: QPainter, box: QRectF, goes_down: bool, ink: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(shade(ink), 1.3))
    down, up = QLineF(box.topLeft(), box.bottomRight()), QLineF(box.bottomLeft(), box.topRight())
    painter.drawLine(down if goes_down else up)
