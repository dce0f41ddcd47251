"""Mouse and keyboard for the token view: select, scroll, hover and copy."""

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer
from PySide6.QtGui import (
    QContextMenuEvent,
    QGuiApplication,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QMenu, QToolTip

from llmexplorer.core.words.nearby import whole_word_at, word_at
from llmexplorer.gui.state.descriptions import token_details
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.overlays import turn_details
from llmexplorer.gui.text.marks.window_marks import shown_losses
from llmexplorer.gui.text.token_view import TokenView
from llmexplorer.gui.widgets.controls import plain_tooltip

MOST_COPIED_TOKENS = 1_000_000
_WHEEL_UNITS_PER_ROW = 40


def copy_selection(state: State, as_ids: bool) -> None:
    tokens = state.selection
    if len(tokens) > MOST_COPIED_TOKENS:
        text = f"At most {MOST_COPIED_TOKENS:,} tokens can be copied. Select fewer, or export them."
        state.requests.notice.emit(Notice(text, "warning"))
    elif tokens:
        read = state.corpus.ids if as_ids else state.corpus.text
        QGuiApplication.clipboard().setText(str(read(tokens.start, tokens.stop)))


class TokenInput(QObject):
    def __init__(self, view: TokenView, state: State) -> None:
        super().__init__(view)
        self._view, self._state = view, state
        self._anchor = self._cursor = 0  # the selection runs between these, both included
        self._wheel_remainder = 0
        self._drag_point = QPointF()
        self._drag_timer = QTimer(self, interval=50)
        self._drag_timer.timeout.connect(self._drag)
        view.installEventFilter(self)
        view.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            return self._key(event)
        if isinstance(event, QContextMenuEvent):
            self._menu(event)
        elif not isinstance(event, QMouseEvent | QWheelEvent | QHelpEvent) or watched is self._view:
            return False
        elif isinstance(event, QMouseEvent):
            self._mouse(event)
        elif isinstance(event, QWheelEvent):
            self._wheel(event)
        else:
            token_index = self._view.token_at(QPointF(event.pos()))
            text = "" if token_index is None else self._details(token_index)
            QToolTip.showText(event.globalPos(), plain_tooltip(text) if text else "", self._view)
        return True

    def _details(self, token_index: int) -> str:
        state = self._state
        lines = [token_details(state, token_index), turn_details(state.corpus, token_index)]
        if losses := shown_losses(state):
            target = losses.target_of(token_index)
            loss = target and losses.loss_at(target.window, target.column)
            if target and loss is not None:
                lines.append(f"loss {loss:.2f} in window {target.window.number:,}")
        return "\n".join(filter(None, lines))

    def _move_to(self, token_index: int, extend: bool) -> None:
        self._cursor = max(0, min(token_index, len(self._state.corpus) - 1))
        if not extend:
            self._anchor = self._cursor
        losses = shown_losses(self._state)
        if losses and not extend and (target := losses.target_of(self._cursor)):
            losses.go_to(target.window, target.position)  # so that the token keeps its colour
        else:
            self._state.select(self._between_anchor_and_cursor(), reveal=False)
        self._view.reveal(range(self._cursor, self._cursor + 1))

    def _between_anchor_and_cursor(self) -> range:
        return range(min(self._anchor, self._cursor), max(self._anchor, self._cursor) + 1)

    def _follow_state(self) -> None:
        """Moves the anchor and the cursor to a selection that another view has made."""
        selection = self._state.selection
        if not selection:
            self._anchor = self._cursor = self._state.visible.start
        elif selection != self._between_anchor_and_cursor():
            self._anchor, self._cursor = selection[0], selection[-1]

    def _mouse(self, event: QMouseEvent) -> None:
        token_index = self._view.token_at(event.position(), nearest=True)
        if token_index is None or not event.buttons() & Qt.MouseButton.LeftButton:
            self._drag_timer.stop()
        elif event.type() == QEvent.Type.MouseButtonDblClick:
            self._state.select(whole_word_at(self._state.corpus, token_index))
        elif event.type() == QEvent.Type.MouseButtonPress:
            self._view.setFocus()
            self._follow_state()
            self._move_to(token_index, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        elif event.type() == QEvent.Type.MouseMove:
            self._drag_point = event.position()
            if 0 <= event.position().y() < self._view.viewport().height():
                self._drag_timer.stop()
                self._drag()
            elif not self._drag_timer.isActive():
                self._drag_timer.start()

    def _drag(self) -> None:
        if self._drag_point.y() < 0:
            self._view.scroll_rows(-1)
        token_index = self._view.token_at(self._drag_point, nearest=True)
        if token_index is not None:
            self._move_to(token_index, extend=True)

    def _wheel(self, event: QWheelEvent) -> None:
        self._wheel_remainder -= event.angleDelta().y()
        zooms = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        units = _WHEEL_UNITS_PER_ROW * (3 if zooms else 1)
        steps = int(self._wheel_remainder / units)
        self._wheel_remainder -= steps * units
        if zooms:
            self._state.zoom_by(-steps)
        else:
            self._view.scroll_rows(steps)

    def _key(self, event: QKeyEvent) -> bool:
        if not self._view.rows:
            return False
        self._follow_state()
        if event.matches(QKeySequence.StandardKey.Copy):
            copy_selection(self._state, as_ids=False)
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._state.select(range(len(self._state.corpus)), reveal=False)
        elif event.key() == Qt.Key.Key_Escape:
            self._state.select(range(0))
        else:
            destination = self._destination(event)
            if destination is None:
                return False
            self._move_to(destination, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        return True

    def _destination(self, event: QKeyEvent) -> int | None:
        keys, view, corpus, cursor = Qt.Key, self._view, self._state.corpus, self._cursor
        far = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        match event.key():
            case keys.Key_Left:
                return word_at(corpus, max(0, cursor - 1)).start if far else cursor - 1
            case keys.Key_Right if not self._state.selection:
                return cursor
            case keys.Key_Right:
                return word_at(corpus, cursor).stop if far else cursor + 1
            case keys.Key_Home:
                return 0 if far else view.flow.row_at(cursor).first
            case keys.Key_End:
                return len(corpus) if far else view.flow.row_at(cursor).end - 1
            case keys.Key_Up | keys.Key_Down:
                return self._rows_away(1 if event.key() == keys.Key_Down else -1)
            case keys.Key_PageUp | keys.Key_PageDown:
                rows = view.page_rows * (1 if event.key() == keys.Key_PageDown else -1)
                if cursor not in self._state.visible:
                    self._cursor = self._state.visible.start
                view.scroll_rows(rows)
                return self._rows_away(rows)
        return None

    def _rows_away(self, rows: int) -> int | None:
        flow, cursor = self._view.flow, self._cursor
        ((x, width),) = flow.row_at(cursor).spans(range(cursor, cursor + 1), flow.metrics)
        return flow.step(cursor, rows).token_at(x + width / 2, flow.metrics, nearest=True)

    def _menu(self, event: QContextMenuEvent) -> None:
        token_index = self._view.token_at(QPointF(event.pos()))
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        if by_mouse and token_index is not None and token_index not in self._state.selection:
            self._move_to(token_index, extend=False)
        menu = QMenu(self._view)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy as &text", lambda: copy_selection(self._state, as_ids=False))
        menu.addAction("Copy as &IDs", lambda: copy_selection(self._state, as_ids=True))
        for action in menu.actions():
            action.setEnabled(bool(self._state.selection))
        menu.popup(event.globalPos())
