"""Tab goes in reading order. Qt's own order is that of building, and most parts are built late."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.widgets.focus_ring import FocusRing

_FLOATING, _IS_FLOATING = "floats_beside", "is_floating"


def visit_after(widget: QWidget, floating: QWidget) -> None:
    """Gives a place in the order to something that is in no layout."""
    widget.setProperty(_FLOATING, floating)
    floating.setProperty(_IS_FLOATING, True)


def move_focus(window: QWidget, is_forwards: bool) -> bool:
    """Gives the focus to the next control, or the previous one. Returns whether there is one."""
    widgets = list(_shown_in(window))
    if not is_forwards:
        widgets.reverse()
    focus = window.focusWidget()
    after = widgets.index(focus) + 1 if focus and focus in widgets else 0
    control = next(filter(_takes_tab, widgets[after:] + widgets[:after]), None)
    if control:
        reasons = Qt.FocusReason
        control.setFocus(reasons.TabFocusReason if is_forwards else reasons.BacktabFocusReason)
        (window.findChild(FocusRing) or FocusRing(window)).mark_focus()
    return control is not None


def _takes_tab(widget: QWidget) -> bool:
    is_willing = bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus)
    return is_willing and widget.isEnabled() and widget.focusProxy() is None


def _shown_in(widget: QWidget) -> Iterator[QWidget]:
    """Yields a widget, then all that it shows."""
    yield widget
    children = [each for each in widget.children() if isinstance(each, QWidget)]
    parts = [each for each in children if each.isVisible() and not each.isWindow()]
    parts = [each for each in parts if not isinstance(each, FocusRing)]
    for part in _in_reading_order([each for each in parts if not each.property(_IS_FLOATING)]):
        yield from _shown_in(part)
    floating = widget.property(_FLOATING)
    if floating and floating.isVisible():
        yield from _shown_in(floating)


def _in_reading_order(parts: list[QWidget]) -> list[QWidget]:
    """Cuts siblings into rows, or else into columns, and each of those likewise."""
    for start, length in [(QWidget.y, QWidget.height), (QWidget.x, QWidget.width)]:
        bands: list[list[QWidget]] = []
        end = 0
        for part in sorted(parts, key=start):
            if not bands or start(part) >= end:
                bands.append([])
            bands[-1].append(part)
            end = max(start(each) + length(each) for each in bands[-1])
        if len(bands) > 1:
            return [part for band in bands for part in _in_reading_order(band)]
    return parts
