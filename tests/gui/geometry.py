"""Where the self-drawn views put things."""

from PySide6.QtCore import QPointF, QRectF

from llmexplorer.gui.pages.sampling.diagram.sliding_drawing import HEADER


def token_rect(view, token_index):
    """Returns where a token is drawn, or an empty box if it is not in view."""
    for position, row in enumerate(view.rows):
        for x, width in row.spans(range(token_index, token_index + 1), view.flow.metrics):
            top = view._top_margin + position * view.row_height
            return QRectF(view._left + x, top, width, view.flow.metrics.height)
    return QRectF()


def lane_centre(diagram, window_index):
    """Returns a point on that window's bars, in pixels."""
    axis = diagram.axis()
    assert axis is not None
    x = diagram._left + axis.x_of(diagram._state.side.start(window_index) + 1)
    y = HEADER + (axis.lanes.index(window_index) + 0.4) * diagram._lane_height(axis)
    return QPointF(x, y) * diagram._scale
