"""The current window and its neighbours, drawn over their tokens."""

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFontMetricsF,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from llmexplorer.core.clusters import clusters_of
from llmexplorer.core.sampling import Batches
from llmexplorer.core.visible import visible
from llmexplorer.gui import theme
from llmexplorer.gui.descriptions import token_details, window_place
from llmexplorer.gui.state import State
from llmexplorer.gui.views.chips import tint
from llmexplorer.gui.views.window_axis import Axis, lay_out
from llmexplorer.gui.widgets import named, plain_tooltip

# In the diagram's own units, which the zoom scales.
_MARGIN, _HEADER, _CHIP, _LANE, _BAR, _FOOTER, _COLUMN = 12, 48, 22, 32, 12, 34, 37
_MOST_LANES = 5
_CENTRE = Qt.AlignmentFlag.AlignCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class WindowDiagram(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        named(self, "window_diagram", "Diagram of the sliding windows")
        self._state = state
        self._drag: tuple[float, int] | None = None  # where it began, and at which window
        self._dragged = False
        self._wheel_remainder = 0
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(_HEADER + _LANE + _FOOTER)
        for signal in (state.window_changed, state.selection_changed, state.display_changed):
            signal.connect(self.update)

    @property
    def _scale(self) -> float:
        most = max(1, self.height() / (_HEADER + 3 * _LANE + _FOOTER))
        return min(self._state.display.zoom, most)

    @property
    def _left(self) -> float:
        widest = f"window {self._state.side.count:,}".ljust(11, "0")
        return 2 * _MARGIN + QFontMetricsF(theme.label_font(12, True)).horizontalAdvance(widest)

    def axis(self) -> Axis | None:
        if self._state.window_index is None:
            return None
        lanes = min(_MOST_LANES, int((self.height() / self._scale - _HEADER - _FOOTER) // _LANE))
        width = max(100, self.width() / self._scale - self._left - _MARGIN)
        return lay_out(self._state.side, self._state.window_index, lanes, width, _COLUMN)

    def lane_centre(self, window_index: int) -> QPointF:
        """In pixels, on that window's bars."""
        axis = self.axis()
        assert axis is not None
        x = self._left + axis.x_of(self._state.side.start(window_index) + 1)
        return QPointF(x, _HEADER + (axis.lanes.index(window_index) + 0.4) * _LANE) * self._scale

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.draw(painter)

    def picture_size(self) -> QSize:
        return self.size()

    def draw(self, painter: QPainter) -> None:
        colours, axis = theme.current(), self.axis()
        if axis is None:
            painter.setPen(QColor(colours.muted))
            hint = "No window fits yet. Lower max_length, or add text."
            painter.drawText(self.rect(), _CENTRE, hint)
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(self._scale, self._scale)
        painter.translate(left := self._left, 0)
        batches = self._state.batches_of(self._state.side) or Batches(self._state.side)
        self._draw_positions(painter, axis, colours)
        self._draw_tokens(painter, axis, colours)
        for window_index in axis.lanes:
            self._draw_lane(painter, axis, window_index, colours, left)
        self._draw_times_seen(painter, axis, batches, colours, left)

    def _draw_positions(self, painter: QPainter, axis: Axis, colours: theme.Theme) -> None:
        painter.setFont(font := theme.label_font(10))
        painter.setPen(QColor(colours.muted))
        free_from, measure = -1e9, QFontMetricsF(font)
        for position, column in enumerate(axis.columns):
            text = f"{column.start:,}"
            width = measure.horizontalAdvance(text)
            x = (position + 0.5) * axis.column_width - width / 2
            fits = x + width < len(axis.columns) * axis.column_width + _MARGIN
            if len(column) == 1 and x >= free_from and fits:
                painter.drawText(QPointF(x, _HEADER - _CHIP - 10), text)
                free_from = x + width + 6

    def _draw_tokens(self, painter: QPainter, axis: Axis, colours: theme.Theme) -> None:
        state, vocabulary = self._state, self._state.corpus.tokenizer.vocabulary
        font, small = theme.text_font(11), theme.label_font(10)
        measure = QFontMetricsF(font)
        for position, column in enumerate(axis.columns):
            x, top = position * axis.column_width, _HEADER - _CHIP - 6
            box = QRectF(x + 1, top, axis.column_width - 2, _CHIP)
            if len(column) > 1:
                band = QRectF(box.x(), top, box.width(), _CHIP + 4 + len(axis.lanes) * _LANE)
                painter.fillRect(band, theme.translucent(colours.border, 0.45))
                painter.setFont(small)
                painter.setPen(QColor(colours.muted))
                painter.drawText(box.adjusted(-9, 0, 9, 0), _CENTRE, f"+{len(column):,}")
                continue
            token_id = int(state.corpus.tokens[column.start])
            special = token_id in vocabulary.special_ids
            selected = column.start in state.selection
            painter.setPen(QPen(QColor(colours.text), 1.4) if selected else Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.special if special else tint(colours, column.start)))
            painter.drawRoundedRect(box, 3, 3)
            painter.setFont(font)
            painter.setPen(QColor(colours.on_special if special else colours.text))
            text = measure.elidedText(
                self._piece(column.start), Qt.TextElideMode.ElideRight, box.width()
            )
            painter.drawText(box, _CENTRE, text)

    def _piece(self, token_index: int) -> str:
        """A token that is part of a character shows that character, and which part it is."""
        corpus, first = self._state.corpus, max(0, token_index - 4)
        vocabulary = corpus.tokenizer.vocabulary
        piece = vocabulary.pieces[corpus.tokens[token_index]]
        try:
            return visible(piece.decode())
        except UnicodeDecodeError:
            clusters = clusters_of(corpus.ids(first, token_index + 5), vocabulary, first)
            own = next(each for each in clusters if each.first + len(each.ids) > token_index)
            return f"{visible(own.text.lstrip())}{token_index - own.first + 1}/{len(own.ids)}"

    def _draw_lane(
        self, painter: QPainter, axis: Axis, window_index: int, colours: theme.Theme, left: float
    ) -> None:
        side, is_current = self._state.side, window_index == self._state.window_index
        batches = self._state.batches_of(side)
        dropped = batches is not None and batches.place_of(window_index) is None
        top = _HEADER + axis.lanes.index(window_index) * _LANE
        font = theme.label_font(12, bold=is_current)
        font.setStrikeOut(dropped)
        painter.setFont(font)
        painter.setPen(QColor(colours.text if is_current else colours.muted))
        painter.drawText(
            QRectF(_MARGIN - left, top, left, 2 * _BAR + 2), _LEFT, f"window {window_index:,}"
        )
        painter.setFont(theme.label_font(10, bold=True))
        for name, tokens, ink in [
            ("input", side.input(window_index), colours.accent),
            ("target", side.target(window_index), colours.target),
        ]:
            x = axis.x_of(tokens.start)
            bar = QRectF(x + 1, top, axis.x_of(tokens.stop) - x - 2, _BAR)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.translucent(ink, 1 if is_current else 0.14 if dropped else 0.34))
            radius = _BAR / 2 if name == "target" else 2
            painter.drawRoundedRect(bar, radius, radius)
            if is_current:
                painter.setPen(QColor(colours.on_bar))
                note = ", left out by drop_last" if dropped and bar.width() > 190 else ""
                painter.drawText(bar.adjusted(5, -3, 0, 2), _LEFT, name + note)
            elif name == "target":
                painter.setBrush(QBrush(theme.translucent(ink, 0.35), Qt.BrushStyle.BDiagPattern))
                painter.drawRoundedRect(bar, radius, radius)
            top += _BAR + 2

    def _draw_times_seen(
        self, painter: QPainter, axis: Axis, batches: Batches, colours: theme.Theme, left: float
    ) -> None:
        top, side = _HEADER + len(axis.lanes) * _LANE + 3, batches.windows
        painter.setFont(theme.label_font(12))
        painter.setPen(QColor(colours.muted))
        painter.drawText(QRectF(_MARGIN - left, top, left, 20), _LEFT, "times seen")
        painter.setFont(theme.label_font(11))
        counts = [batches.times_seen(column.start) for column in axis.columns]
        for position, (column, count) in enumerate(zip(axis.columns, counts, strict=True)):
            box = QRectF(position * axis.column_width + 1, top, axis.column_width - 2, 20)
            painter.setPen(Qt.PenStyle.NoPen)
            shade = theme.translucent(colours.accent, 0.06 + 0.3 * count / max(1, *counts))
            painter.setBrush(shade if count else QColor(colours.warning))
            painter.drawRoundedRect(box, 3, 3)
            first, last = side.holding(column[0]), side.holding(column[-1])
            is_even = (first.start, first.stop) == (last.start, last.stop)
            painter.setPen(QColor(colours.text))
            painter.drawText(box, _CENTRE, f"{count:,}" if is_even else "…")

    def _at(self, point: QPointF) -> tuple[int | None, int | None]:
        """The window, or else the token, under a point."""
        axis, point = self.axis(), point / self._scale
        if axis is None:
            return None, None
        position = int((point.y() - _HEADER + 3) // _LANE)
        if 0 <= position < len(axis.lanes):
            return axis.lanes[position], None
        column = axis.column_at(point.x() - self._left)
        return None, column.start if column and len(column) == 1 else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._state.window_index is not None:
            self._drag, self._dragged = (event.position().x(), self._state.window_index), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            steps = int((event.position().x() - self._drag[0]) / (_COLUMN * self._scale))
            if steps or self._dragged:
                self._dragged = True
                self._state.go_to_window(self._drag[1] + steps)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        window_index, token_index = (None, None) if self._dragged else self._at(event.position())
        self._drag = None
        if window_index is not None:
            self._state.go_to_window(window_index)
        elif token_index is not None:
            self._state.select_token(token_index)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel_remainder -= event.angleDelta().y() or event.angleDelta().x()
        if steps := int(self._wheel_remainder / 120):
            self._wheel_remainder -= steps * 120
            self._state.step_window(steps)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, count = Qt.Key, self._state.side.count
        steps = {keys.Key_Left: -1, keys.Key_Up: -1, keys.Key_Right: 1, keys.Key_Down: 1}
        steps |= {keys.Key_Home: -count, keys.Key_End: count}
        if event.key() in steps:
            self._state.step_window(steps[keys(event.key())])
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        state, text = self._state, ""
        window_index, token_index = self._at(QPointF(event.pos()))
        if window_index is not None:
            place = window_place(state.batches_of(state.side), window_index)
            text = f"window {window_index:,}: {place}\nClick it, or drag sideways to slide."
        elif token_index is not None:
            text = token_details(state, token_index)
        else:
            text = "A grey column stands for that many tokens."
        QToolTip.showText(event.globalPos(), text and plain_tooltip(text), self)
        return True
