"""The whole corpus in one strip: what the windows cover, and where the view is. Drag to scroll."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from llmexplorer.core.base.work import finish
from llmexplorer.core.plan.token_uses import is_in_a_window, token_bands
from llmexplorer.core.recipe.explaining.fates import map_fates
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.windows import Ranges, Windows
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.window_marks import is_about_windows
from llmexplorer.gui.text.token_view import TokenView
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_INSET = 6
_SMALLEST_THUMB = 14
_MOST_BANDS = 200
_LONGEST_TRACED = 4096  # tokens; of a longer window, only a sample is looked up
_SAMPLES = 16  # tokens for each line of the strip
_OPACITY = 0.33
_PARTS = 8192  # more than a strip has pixels
_MAPPED_AT_ONCE = 20_000  # documents: about a millisecond


class FateStrip(QObject):
    """Shades what the recipe drops, and where each side lies. Kept per fate."""

    changed = Signal()

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self._state = state
        self._outcome: Outcome | None = None
        self._shares: NDArray[np.float64] | None = None
        self._pictures: dict[tuple[Fate, float], tuple[object, QImage]] = {}
        self._job = Job(self)
        state.recipe_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        state = self._state
        outcome = None if state.plan.stream.is_whole else state.outcome
        if outcome is self._outcome:
            return
        self._outcome = outcome
        self._job.cancel()
        if outcome is None:
            self._take(None)
        elif len(outcome.fates) <= _MAPPED_AT_ONCE:
            self._take(finish(map_fates(state.corpus, outcome, _PARTS)))
        else:
            self._take(None)
            self._job.start(map_fates(state.corpus, outcome, _PARTS), self._take)

    def _take(self, shares: NDArray[np.float64] | None) -> None:
        self._shares, self._pictures = shares, {}
        self.changed.emit()

    def paint(self, painter: QPainter, box: QRectF, fate: Fate, ink: str, least: float = 0) -> None:
        """Inks each line by the fate's share of it, and by `least` if it has any share at all."""
        if self._shares is None:
            return
        height = max(1, min(_PARTS, round(box.height() * painter.deviceTransform().m22())))
        key, look = (fate, least), (height, ink, least)
        if key not in self._pictures or self._pictures[key][0] != look:
            self._pictures[key] = look, strip_picture(self._shares[fate], *look)
        painter.drawImage(box, self._pictures[key][1])


def strip_picture(shares: NDArray[np.float64], height: int, ink: str, least: float) -> QImage:
    lines = np.arange(len(shares)) * height // len(shares)
    means = np.bincount(lines, shares) / np.bincount(lines)
    opacity = np.where(means > 0, least + (1 - least) * means, 0)
    pixels = (opacity * 255).round().astype(np.uint32) << 24 | QColor(ink).rgb() & 0xFFFFFF
    return QImage(pixels.tobytes(), 1, height, 4, QImage.Format.Format_ARGB32).copy()


class CoverageStrip:
    """Shades the text that is in a window, where windows are cut by document. Kept per side."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._pictures: dict[int, tuple[object, QImage]] = {}
        state.sampling_changed.connect(self._pictures.clear)

    def paint(self, painter: QPainter, box: QRectF, side: Windows, ink: str) -> None:
        state, height = self._state, max(1, round(box.height()))
        if not side.count:
            return
        key, look = side.first_token, (height, ink)
        if key not in self._pictures or self._pictures[key][0] != look:
            count = height * _SAMPLES
            tokens = np.arange(count) * len(state.corpus) // count
            is_held = is_in_a_window(state.plan, state.batches_of(side) or Batches(side), tokens)
            shares = np.where(is_held, _OPACITY, 0)
            self._pictures[key] = look, strip_picture(shares, height, ink, 0)
        painter.drawImage(box, self._pictures[key][1])


class Overview(QWidget):
    def __init__(self, state: State, view: TokenView) -> None:
        super().__init__()
        tooltip = (
            "The whole corpus. Shaded tokens are inputs, the frame is what you see, and the "
            "tick is the current window. Green is held out, and red is dropped. Drag to scroll."
        )
        named(self, "overview", "Overview of the corpus", tooltip)
        self._state, self._view = state, view
        self._grip = 0.0  # where in the thumb it is held
        follow_zoom(self, lambda: self.setFixedWidth(10 + px(14)))
        self._coverage = CoverageStrip(state)
        self._fates = FateStrip(self, state)
        self._fates.changed.connect(self.update)
        state.view_changed.connect(self.update)
        state.visible_changed.connect(self.update)
        state.search.hits_changed.connect(self.update)
        state.window_changed.connect(self.update)

    def _track(self) -> QRectF:
        return QRectF(self.rect()).adjusted(3, _INSET, -7, -_INSET)

    def _band(self, start: int, stop: int, least: float = 0) -> QRectF:
        track, count = self._track(), max(1, len(self._state.corpus))
        height = max(least, track.height() * (stop - start) / count)
        top = min(track.top() + track.height() * start / count, track.bottom() - height)
        return QRectF(track.left(), top, track.width(), height)

    def _thumb(self) -> QRectF:
        return self._band(self._state.visible.start, self._state.visible.stop, _SMALLEST_THUMB)

    def paintEvent(self, event: QPaintEvent) -> None:
        state, colours = self._state, theme.current()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self._track(), theme.translucent(colours.border, 0.6))
            if is_about_windows(state):
                self._paint_sides(painter, colours)
            self._paint_fates(painter, colours)
            if is_about_windows(state):
                self._paint_current_window(painter, colours)
            self._paint_hits(painter, colours)
            if state.visible:
                painter.setPen(QPen(QColor(colours.muted), 1.5))
                painter.setBrush(theme.translucent(colours.muted, 0.12))
                painter.drawRoundedRect(self._thumb().adjusted(-2, 0, 2, 0), 3, 3)

    def _paint_sides(self, painter: QPainter, colours: theme.Theme) -> None:
        plan = self._state.plan
        self._paint_coverage(painter, plan.training, Fate.TRAIN, colours.accent)
        if held_out := plan.validation:
            self._paint_coverage(painter, held_out, Fate.VALIDATION, colours.validation)
        if held_out and plan.stream.is_whole:
            cut = self._band(held_out.first_token, held_out.first_token, 2)
            painter.fillRect(cut.adjusted(-3, 0, 3, 0), QColor(colours.validation))

    def _paint_fates(self, painter: QPainter, colours: theme.Theme) -> None:
        """Gives each of the two an edge of its own, so that they show where they are mingled."""
        track = self._track()
        rest = track.width() - px(5)
        dropped, held_out = track.adjusted(0, 0, -rest, 0), track.adjusted(rest, 0, 0, 0)
        self._fates.paint(painter, dropped, Fate.DROPPED, colours.unknown, least=0.25)
        self._fates.paint(painter, held_out, Fate.VALIDATION, colours.validation, least=0.25)

    def _paint_current_window(self, painter: QPainter, colours: theme.Theme) -> None:
        state, stream = self._state, self._state.plan.stream
        if state.window_index is None:
            return
        spans = state.side.spans(state.window_index)
        if len(spans) > 1:  # packed spans may be hundreds, and each is a part of one document
            starts = stream.token_indices(np.array([span.start for span in spans])).tolist()
            for start, span in zip(starts, spans, strict=True):
                painter.fillRect(self._band(start, start + span.length, 2), QColor(colours.accent))
            return
        for span in spans:
            if stream.is_whole or span.length <= _LONGEST_TRACED:
                stretches = stream.token_ranges(span.inputs)
            else:
                sample = np.linspace(span.start, span.inputs[-1], self.height()).astype(np.int64)
                stretches = [range(at, at + 1) for at in stream.token_indices(sample).tolist()]
            for tokens in stretches:
                painter.fillRect(self._band(tokens.start, tokens.stop, 3), QColor(colours.accent))

    def _paint_coverage(self, painter: QPainter, side: Windows, fate: Fate, shade: str) -> None:
        if side.spec.by_document:
            self._coverage.paint(painter, self._track(), side, shade)
            return
        stream = self._state.plan.stream
        runs = (self._state.batches_of(side) or Batches(side)).kept_runs()
        if stream.stretch_count > _MOST_BANDS:  # too many stretches to tell apart
            painter.setOpacity(0.08 + side.count_inputs(runs) / max(1, side.token_count) / 4)
            self._fates.paint(painter, self._track(), fate, shade)
            painter.setOpacity(1)
            return
        if side.count <= _MOST_BANDS:
            bands, share = side.covered_by(runs), 1.0
        else:  # the gaps inside a run would be thinner than a pixel, so they only lighten it
            shown = runs
            if len(runs.starts) > _MOST_BANDS:
                shown = Ranges(runs.starts[:1], runs.stops[-1:])
            firsts, lasts = side.spans_of(shown.starts), side.spans_of(shown.stops - 1)
            bands = Ranges(firsts.starts, lasts.starts + lasts.lengths).merged()
            share = side.count_inputs(runs) / max(1, int((bands.stops - bands.starts).sum()))
        bands = token_bands(stream, bands)
        for start, stop in zip(bands.starts.tolist(), bands.stops.tolist(), strict=True):
            painter.fillRect(self._band(start, stop), theme.translucent(shade, 0.08 + share / 4))

    def _paint_hits(self, painter: QPainter, colours: theme.Theme) -> None:
        if not self._state.search.hits:
            return
        track, density = self._track(), self._state.search.hits.density
        lines = np.arange(len(density)) * int(track.height() / 2) // len(density)
        counts = np.bincount(lines, density)
        for line in np.flatnonzero(counts).tolist():  # the more hits, the longer the mark
            length = px(4 + 7 * counts[line] / counts.max())
            box = QRectF(track.center().x() + px(11) - length, track.top() + 2 * line, length, 2)
            painter.fillRect(box, QColor(colours.hit))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        thumb, y = self._thumb(), event.position().y()
        on_thumb = thumb.top() <= y <= thumb.bottom()
        self._grip = y - thumb.top() if on_thumb else thumb.height() / 2
        if not on_thumb:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            track, y = self._track(), event.position().y()
            share = 1 if y >= track.bottom() else (y - self._grip - track.top()) / track.height()
            self._view.scroll_to(int(share * len(self._state.corpus)))

    def wheelEvent(self, event: QWheelEvent) -> None:
        QApplication.sendEvent(self._view.viewport(), event)
