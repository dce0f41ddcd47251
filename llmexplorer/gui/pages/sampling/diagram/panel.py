"""The current window and its neighbours, as lanes if they slide and else as a grid."""

from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.plan.rows import has_masks
from llmexplorer.core.plan.token_uses import parts_of
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.gui.pages.sampling.diagram.chips import MARGIN
from llmexplorer.gui.pages.sampling.diagram.grid import Grid, Spot, lay_out_grid
from llmexplorer.gui.pages.sampling.diagram.padding import padded_width
from llmexplorer.gui.pages.sampling.diagram.sliding_drawing import (
    FOOTER,
    HEADER,
    LANE,
    Axis,
    Drawing,
    lay_out,
)
from llmexplorer.gui.state.descriptions import (
    position_details,
    span_opening,
    why_no_window,
    window_place,
    window_settings,
)
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.window_marks import INPUT_KEY, MASKED_TARGET_KEY, TARGET_KEY
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named, plain_tooltip
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from llmexplorer.gui.widgets.painting.sketch import (
    Lettering,
    Mark,
    Repainter,
    paint_marks,
    width_of,
)
from llmexplorer.gui.widgets.zoom import content_px, follow_zoom, px, zoom

if TYPE_CHECKING:
    from llmexplorer.gui.pages.sampling.diagram.grid_drawing import RowPictures

_COLUMN = 37  # the narrowest, in the diagram's own units, which the zoom scales
_PICTURED_COLUMN = 56
_FEWEST_LANES, _USUAL_LANES, _MOST_LANES = 3, 5, 12
_MOST_PICTURED_LANES, _MOST_PICTURED_TOKENS = 24, 48  # up to these, a picture has every window
_LOWEST_LANE, _HIGHEST_LANE = 24, 80
_LEAST_HEIGHT = HEADER + _FEWEST_LANES * _LOWEST_LANE + FOOTER
_LEAST_GRID_HEIGHT = 132  # the current window and one more
_WINDOW_FOR_LANES = 340
_FILLED_WIDTH, _FILLED_HEIGHT = 1090, HEADER + 8 * LANE + FOOTER  # it grows until either is met


class _Drag(NamedTuple):
    """Where a drag began, and at which window."""

    x: float
    window_index: int


class WindowDiagram(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        named(self, "window_diagram", "Diagram of the windows")
        self._state = state
        self._drag: _Drag | None = None
        self._dragged = False
        self._rows: RowPictures | None = None
        self._wheel_remainder = 0
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # spares the card beneath
        follow_zoom(self, self._keep_room)
        state.sampling_changed.connect(self._keep_room)
        self._repainter = Repainter(self, lambda: self._marks(on_screen=True), lambda: self._scale)
        self._shows_lanes = False
        for signal in (state.window_changed, state.selection_changed):
            signal.connect(self._follow)
        for signal in (state.display_changed, state.view_changed):
            signal.connect(self._repainter.update_all)

    def _keep_room(self) -> None:
        """Gives one lane up to the editor of a typed text, and in a very low window."""
        least = _LEAST_GRID_HEIGHT if self._state.spec.by_document else _LEAST_HEIGHT
        is_low = self.window().height() < content_px(_WINDOW_FOR_LANES)
        if is_low or self._state.corpus.is_typed:
            least = _LEAST_HEIGHT - _LOWEST_LANE
        self.setMinimumHeight(content_px(least))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._keep_room()

    def _follow(self) -> None:
        had_lanes, self._shows_lanes = self._shows_lanes, self._has_lanes
        if had_lanes and self._shows_lanes:
            self._repainter.update_changes()
        else:
            self._repainter.update_all()

    @property
    def _has_lanes(self) -> bool:
        return bool(self._state.side.count) and not self._state.plan.spec.by_document

    @property
    def _fills_the_app(self) -> bool:
        return self._state.view.filled == "tabs"

    @property
    def _scale(self) -> float:
        if not self._fills_the_app:
            return zoom()
        return max(zoom(), min(self.width() / _FILLED_WIDTH, self.height() / _FILLED_HEIGHT))

    @property
    def _left(self) -> float:
        widest = f"window {self._state.side.count:,}".ljust(11, "0")
        return 2 * MARGIN + round(width_of(widest, Lettering(12, is_bold=True)))

    @property
    def _room_for_lanes(self) -> float:
        return self.height() / self._scale - HEADER - FOOTER

    def _lane_height(self, axis: Axis) -> int:
        highest = _HIGHEST_LANE if self._fills_the_app else LANE
        return max(_LOWEST_LANE, min(int(self._room_for_lanes / len(axis.lanes)), highest))

    def axis(self) -> Axis | None:
        if self._state.window_index is None or self._state.plan.spec.by_document:
            return None
        most = _MOST_LANES if self._fills_the_app else _USUAL_LANES
        fewest = _FEWEST_LANES - (round(self._room_for_lanes) < _FEWEST_LANES * _LOWEST_LANE)
        lanes = max(fewest, min(most, int(self._room_for_lanes // LANE)))
        width = max(100, self.width() / self._scale - self._left - MARGIN)
        return lay_out(self._state.side, self._state.window_index, lanes, width, _COLUMN)

    def _whole_axis(self) -> Axis | None:
        """Returns an axis with every window, if the screen lacks some and a picture has room."""
        axis, side = self.axis(), self._state.side
        if axis is None or not len(axis.lanes) < side.count <= _MOST_PICTURED_LANES:
            return None
        if side.end_token - side.start(0) > _MOST_PICTURED_TOKENS:
            return None
        columns = [range(each, each + 1) for each in range(side.start(0), side.end_token)]
        return Axis(range(side.count), columns, _PICTURED_COLUMN)

    def grid(self) -> Grid | None:
        """Returns the layout of windows that are cut by document. Sliding ones have an axis."""
        side, current, left = self._state.side, self._state.window_index, self._left
        if current is None or not side.spec.by_document:
            return None
        width = max(100, self.width() / self._scale - left - MARGIN)
        room = QRectF(left, 0, width, self.height() / self._scale)
        is_packed = side.spec.method == "pack"
        return lay_out_grid(side.count, current, side.spec.max_length, is_packed, room)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.current().surface))
            if self._has_lanes:
                self._repainter.paint(painter, event.region())
            else:
                self.draw(painter, on_screen=True)

    def _marks(self, on_screen: bool) -> list[Mark]:
        if not on_screen and (whole := self._whole_axis()):
            return Drawing(self._state, whole, self._left, LANE, on_screen).draw()
        axis = self.axis()
        if axis is None:
            return []
        return Drawing(self._state, axis, self._left, self._lane_height(axis), on_screen).draw()

    def picture(self) -> Picture:
        if self.grid():
            from llmexplorer.gui.pages.sampling.diagram.grid_drawing import grid_legend

            return Picture(self, window_settings(self._state), grid_legend(self._state))
        legend = [INPUT_KEY, TARGET_KEY]
        if has_masks(self._state.corpus, self._state.plan.spec):
            legend.append(MASKED_TARGET_KEY)
        axis, count = self._whole_axis() or self.axis(), self._state.side.count
        settings = window_settings(self._state)
        if axis and len(axis.lanes) < count:
            settings += f" · {len(axis.lanes)} of {count:,} windows drawn; times seen counts all"
        if axis and any(len(column) > 1 for column in axis.columns):
            legend.append(Key("tokens left out of the drawing", lambda colours: colours.border))
        return Picture(self, settings, legend)

    def picture_size(self) -> QSize:
        if grid := self.grid():
            return QSize(self.width(), round(grid.height * self._scale))
        if whole := self._whole_axis():
            width = self._left + len(whole.columns) * whole.column_width + MARGIN
            return QSize(round(width), HEADER + len(whole.lanes) * LANE + FOOTER) * self._scale
        axis = self.axis()
        if axis is None:
            return self.size()
        height = HEADER + len(axis.lanes) * self._lane_height(axis) + FOOTER
        return QSize(self.width(), round(height * self._scale))

    def draw(self, painter: QPainter, on_screen: bool = False) -> None:
        if grid := self.grid():
            # Four modules, which sliding windows do without.
            from llmexplorer.gui.pages.sampling.diagram.grid_drawing import GridDrawing, RowPictures

            if self._rows is None:
                self._rows = RowPictures()
            painter.scale(self._scale, self._scale)
            GridDrawing(painter, self._state, grid, self._rows if on_screen else None).draw()
            return
        if not self._has_lanes:
            painter.setPen(QColor(theme.current().muted))
            hint = why_no_window(self._state)
            painter.setFont(theme.label_font(px(13)))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, hint)
            return
        painter.scale(self._scale, self._scale)
        paint_marks(painter, self._marks(on_screen))

    def _at(self, point: QPointF) -> tuple[int | None, int | None]:
        """Returns the window and the position under a point. At least one of them is None."""
        axis, point = self.axis(), point / self._scale
        if axis is None:
            return None, None
        lane = int((point.y() - HEADER + 3) // self._lane_height(axis))
        if 0 <= lane < len(axis.lanes):
            return axis.lanes[lane], None
        column = axis.column_at(point.x() - self._left)
        return None, column.start if column and len(column) == 1 else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if grid := self.grid():
            if spot := grid.spot_at(event.position() / self._scale):
                choose(self._state, spot)
        elif self._state.window_index is not None:
            self._drag, self._dragged = _Drag(event.position().x(), self._state.window_index), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            steps = int((event.position().x() - self._drag.x) / (_COLUMN * self._scale))
            if steps or self._dragged:
                self._dragged = True
                self._state.go_to_window(self._drag.window_index + steps)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        window_index, position = (None, None) if self._dragged else self._at(event.position())
        self._drag = None
        if window_index is not None:
            self._state.go_to_window(window_index)
        elif position is not None:
            self._state.select_position(position)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel_remainder -= event.angleDelta().y() or event.angleDelta().x()
        if steps := int(self._wheel_remainder / 120):
            self._wheel_remainder -= steps * 120
            self._state.step_window(steps)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, count = Qt.Key, self._state.side.count
        steps = {keys.Key_Left: -1, keys.Key_Up: -1, keys.Key_Right: 1, keys.Key_Down: 1}
        steps |= {keys.Key_Home: -count, keys.Key_End: count}
        if grid := self.grid():
            steps |= {keys.Key_PageUp: -len(grid.windows), keys.Key_PageDown: len(grid.windows)}
        if grid and event.key() in (keys.Key_Left, keys.Key_Right):
            step_selection(self._state, grid, steps[keys(event.key())])
        elif event.key() in steps:
            self._state.step_window(steps[keys(event.key())])
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        state, text = self._state, ""
        window_index, position = self._at(QPointF(event.pos()))
        if grid := self.grid():
            spot = grid.spot_at(QPointF(event.pos()) / self._scale)
            text = spot_details(state, grid, spot) if spot else ""
        elif window_index is not None:
            place = window_place(state.batches_of(state.side), window_index)
            text = f"window {window_index:,}: {place}\nClick it, or drag sideways to slide."
        elif position is not None:
            text = position_details(state, position)
        else:
            text = "Times seen: in how many windows a token is an input.\n"
            text += "A grey column stands for that many tokens."
        QToolTip.showText(event.globalPos(), plain_tooltip(text) if text else "", self)
        return True


def _position_at(state: State, spot: Spot) -> int | None:
    position = None if spot.column is None else state.side.token_at(spot.window_index, spot.column)
    return None if position is None else position + (spot.line == "target")


def choose(state: State, spot: Spot) -> None:
    """Makes the window current, and selects the token if there is one."""
    position = _position_at(state, spot)
    if position is None:
        state.go_to_window(spot.window_index)
    else:
        state.select_position(position, spot.window_index)


def step_selection(state: State, grid: Grid, step: int) -> None:
    """Selects the next cell or bar of the current window, or for -1 the one before."""
    parts = parts_of(state.corpus, state.plan, state.side, grid.current)
    stops = range(parts.used) if grid.shows_pieces else parts.columns.starts.tolist()
    columns = (state.side.column_of(grid.current, each) for each in state.selected_positions)
    column = next((each for each in columns if each is not None), None)
    if column is None:
        place = 0 if step > 0 else len(stops) - 1
    else:
        place = bisect_right(stops, column) if step > 0 else bisect_left(stops, column) - 1
    choose(state, Spot(grid.current, "input", stops[max(0, min(place, len(stops) - 1))]))


def spot_details(state: State, grid: Grid, spot: Spot) -> str:
    window_index, position = spot.window_index, _position_at(state, spot)
    parts = parts_of(state.corpus, state.plan, state.side, window_index)
    width = padded_width(state, window_index, parts)
    padding = counted(width - parts.used, "cell")
    if spot.column is None:
        place = window_place(state.batches_of(state.side), window_index)
        documents = counted(len(parts), "document")
        return f"window {window_index:,}: {place}\n{documents}, and {padding} of padding"
    if spot.column >= width:
        return "Nothing is here: trim ends each batch with its longest row."
    if position is None:
        return (
            f"{padding} of padding\nThe input is end-of-text, and the target {IGNORED}.\n"
            "Positions start again at 0, as in position_ids."
        )
    if grid.shows_pieces:
        return position_details(state, position)
    part = parts[int(parts.columns.stops.searchsorted(spot.column, "right"))]
    source = place_of(state.corpus, state.plan.stream.token_index(part.span.start))
    lines = [
        f"document {part.document:,} · {visible(str(source), ' ')}",
        f"{counted(part.span.length, 'input')} in columns {part.column:,}–{part.columns[-1]:,}",
        span_opening(state, part.span)[:80],
    ]
    return "\n".join(lines)
