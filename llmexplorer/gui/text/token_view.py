"""The corpus as flowing tokens. The scroll position is a token index; only rows in view exist."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QAbstractSlider, QFrame

from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.corpus_flow import CorpusFlow
from llmexplorer.gui.text.marks.canvas import Canvas, Overlay, room_for_marks
from llmexplorer.gui.text.marks.overlays import OVERLAYS, room_for_roles
from llmexplorer.gui.text.marks.window_marks import shown_losses
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import give_clear_viewport, named
from llmexplorer.gui.widgets.painting.chips import Fills, blank_picture, paint_row
from llmexplorer.gui.widgets.painting.flow import Row, metrics_of
from llmexplorer.gui.widgets.painting.sketch import Mark, Repainter, paint_marks
from llmexplorer.gui.widgets.zoom import px

_MARGIN = 12
_BLANK_UNDER_MARKS = 3  # of a row's height, which the last row can do without
_BAR_STEPS = 1 << 30  # a scroll bar has 32 bits, so it is only a scaled picture of the position


class TokenView(QAbstractScrollArea):
    def __init__(self, state: State) -> None:
        super().__init__()
        give_clear_viewport(self)
        self._repainter = Repainter(self.viewport(), self._marks_on_screen)
        named(self, "token_view", "Tokens of the text")
        self._state = state
        self._overlays = [overlay(state) for overlay in OVERLAYS]
        self._top = 0
        self._pictures: dict[Row, tuple[Fills, QPixmap]] = {}
        self._pictures_look: object = None
        self.rows: list[Row] = []
        self.flow = self._new_flow()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(200, 70)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        # The overview strip is the visible scroll bar. This one serves assistive tools.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().actionTriggered.connect(self._step_for_bar)
        state.corpus_replaced.connect(self._start_over)
        state.corpus_changed.connect(self._take_corpus)
        state.display_changed.connect(self._reflow)
        state.requests.scroll.connect(self.scroll_to)
        state.requests.reveal.connect(self.reveal)
        state.window_changed.connect(self._repainter.update_changes)
        state.selection_changed.connect(self._repainter.update_changes)
        state.view_changed.connect(self._repainter.update_changes)
        state.search.hits_changed.connect(self._repainter.update_changes)
        state.losses_changed.connect(self._repainter.update_changes)
        self._reflow()

    @property
    def overlays(self) -> list[Overlay]:
        return [overlay for overlay in self._overlays if overlay.is_on()]

    @property
    def row_height(self) -> int:
        return self.flow.metrics.height + room_for_marks(self.flow.metrics)

    @property
    def page_rows(self) -> int:
        """Returns how many rows fit whole."""
        return max(1, (self.viewport().height() + _BLANK_UNDER_MARKS) // self.row_height)

    @property
    def _top_margin(self) -> int:
        """Gives way where that makes one more row whole."""
        spare = self.viewport().height() + _BLANK_UNDER_MARKS - self.page_rows * self.row_height
        return max(0, min(_MARGIN, spare))

    @property
    def _left(self) -> int:
        """Returns where the rows start."""
        metrics = metrics_of(self._state.display)
        return _MARGIN + room_for_roles(self._state.corpus, metrics, self.viewport().width())

    @property
    def _row_width(self) -> int:
        return max(100, self.viewport().width() - self._left - _MARGIN)

    def _new_flow(self) -> CorpusFlow:
        return CorpusFlow(self._state.corpus, metrics_of(self._state.display), self._row_width)

    def _start_over(self) -> None:
        self._top, self.flow = 0, self._new_flow()

    def _take_corpus(self) -> None:
        if self._state.corpus.request and self.flow.width == self._row_width:
            self.flow.grow(self._state.corpus)
        else:  # typed text changes anywhere, and the first conversation widens the margin
            self.flow = self._new_flow()
        self.scroll_to(self._top)

    def _reflow(self) -> None:
        self.flow = self._new_flow()
        self.scroll_to(self._top)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._reflow()

    def scroll_to(self, token_index: int) -> None:
        """Bring this token's row to the top, or as near as the end of the text allows."""
        count = len(self.flow.corpus)
        self._top = max(0, min(token_index, count - 1))
        self.rows = self.flow.rows_from(self._top, self.page_rows + 1)
        if 0 < len(self.rows) < self.page_rows:
            self._top = self.flow.step(self._top, len(self.rows) - self.page_rows).first
            self.rows = self.flow.rows_from(self._top, self.page_rows + 1)
        whole = self.rows[: self.page_rows]
        if self._state.display.zoom > 1:
            self.rows = whole  # in large letters, half a row looks like a fault
        bar = self.verticalScrollBar()
        with QSignalBlocker(bar):
            bar.setMaximum(min(max(0, count - 1), _BAR_STEPS))
            bar.setValue(self._top * bar.maximum() // max(1, count - 1))
        self._repainter.update_all()
        self._state.set_visible(range(whole[0].first, whole[-1].end) if whole else range(0))

    def scroll_rows(self, count: int) -> None:
        if self.rows:
            self.scroll_to(self.flow.step(self._top, count).first)

    def reveal(self, tokens: range) -> None:
        """Scroll as little as shows these tokens, or their start if they do not all fit."""
        shown = self._state.visible
        if not tokens or not self.rows or (tokens[0] in shown and tokens[-1] in shown):
            return
        if tokens[0] in shown or 0 <= tokens[0] - shown.stop < 40:
            last = min(tokens[-1], tokens[0] + len(shown), len(self.flow.corpus) - 1)
            self.scroll_to(min(tokens[0], self.flow.step(last, 1 - self.page_rows).first))
        elif 0 < shown.start - tokens[0] < 40:
            self.scroll_to(tokens[0])
        else:
            self.scroll_to(self.flow.step(tokens[0], -(self.page_rows // 4)).first)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        bar = self.verticalScrollBar()
        self.scroll_to(bar.value() * (len(self.flow.corpus) - 1) // max(1, bar.maximum()))

    def _step_for_bar(self, action: int) -> None:
        actions = QAbstractSlider.SliderAction
        steps = {
            actions.SliderSingleStepAdd.value: 1,
            actions.SliderSingleStepSub.value: -1,
            actions.SliderPageStepAdd.value: self.page_rows,
            actions.SliderPageStepSub.value: -self.page_rows,
        }
        if action in steps:
            self.scroll_rows(steps[action])

    def token_at(self, point: QPointF, nearest: bool = False) -> int | None:
        position = int((point.y() - self._top_margin) // self.row_height)
        if not self.rows or not (nearest or 0 <= position < len(self.rows)):
            return None
        row = self.rows[max(0, min(position, len(self.rows) - 1))]
        return row.token_at(point.x() - self._left, self.flow.metrics, nearest)

    def changeEvent(self, event: QEvent) -> None:
        self._repainter.update_all()
        super().changeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            self._paint_ground(painter)
            self._repainter.paint(painter, event.region())

    def picture_size(self) -> QSize:
        rows = max(1, min(len(self.rows), self.page_rows))
        return QSize(self.viewport().width(), _MARGIN + rows * self.row_height)

    def draw(self, painter: QPainter) -> None:
        self._paint_ground(painter)
        paint_marks(painter, self._marks(self.rows[: self.page_rows], self._paint_row))

    def _paint_ground(self, painter: QPainter) -> None:
        colours, flow = theme.current(), self.flow
        painter.fillRect(self.viewport().rect(), QColor(colours.surface))
        if not self.rows and flow.corpus.name:
            painter.setPen(QColor(colours.muted))
            hint = "Type or paste text above, or open a file, to see its tokens."
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.setFont(theme.label_font(px(13)))
            painter.drawText(self.viewport().rect(), flags, hint)

    def _marks_on_screen(self) -> list[Mark]:
        look = theme.current(), self.devicePixelRatioF()
        kept = self._pictures if look == self._pictures_look else {}
        self._pictures = {row: kept[row] for row in self.rows if row in kept}
        self._pictures_look = look
        return self._marks(self.rows, self._copy_row)

    def _marks(self, rows: list[Row], paint: Callable[..., None]) -> list[Mark]:
        metrics, overlays, row_height = self.flow.metrics, self.overlays, self.row_height
        canvas = Canvas(metrics, theme.current(), self.flow.width)
        canvas.left, canvas.top = self._left, self._top_margin
        for row, fills in zip(rows, self._fills(rows), strict=True):
            canvas.add(paint, (0, 0, canvas.width + _MARGIN, metrics.height), row, fills)
            for overlay in overlays:
                overlay.paint(canvas, row)
            canvas.top += row_height
        return canvas.marks

    def _fills(self, rows: list[Row]) -> list[Fills]:
        """Returns the colours of each row's losses, and has those scored that are missing."""
        losses = shown_losses(self._state)
        if not losses or not rows:
            return [()] * len(rows)
        from llmexplorer.gui.widgets.painting.heat import heat  # not needed at launch

        colours, targets = theme.current(), losses.targets_among(range(rows[0].first, rows[-1].end))
        windows = [target.window for target in targets.values() if not target.is_masked]
        losses.want("text", windows, lambda: self.isVisible() and bool(shown_losses(self._state)))
        found = {at: losses.loss_at(each.window, each.column) for at, each in targets.items()}
        fills = {at: heat(colours, loss) for at, loss in found.items() if loss is not None}
        return [tuple(fills.get(at, "") for at in range(row.first, row.end)) for row in rows]

    def _paint_row(self, painter: QPainter, box: QRectF, row: Row, fills: Fills) -> None:
        flow, colours = self.flow, theme.current()
        painter.translate(box.topLeft())
        paint_row(painter, row, flow.corpus.tokenizer.vocabulary, flow.metrics, colours, fills)
        painter.translate(-box.topLeft())

    def _copy_row(self, painter: QPainter, box: QRectF, row: Row, fills: Fills) -> None:
        """Paints a row when it comes into view. After that it is only copied."""
        if row not in self._pictures or self._pictures[row][0] != fills:
            self._pictures[row] = fills, self._picture(row, theme.current(), fills)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.drawPixmap(box.topLeft(), self._pictures[row][1])

    def _picture(self, row: Row, colours: theme.Theme, fills: Fills) -> QPixmap:
        flow, ratio = self.flow, self.devicePixelRatioF()
        width = max(cell.x + cell.width for cell in row.cells) + 2
        picture = blank_picture(width, flow.metrics.height + 2, ratio, colours.surface)
        with QPainter(picture) as painter:
            paint_row(painter, row, flow.corpus.tokenizer.vocabulary, flow.metrics, colours, fills)
        return picture
