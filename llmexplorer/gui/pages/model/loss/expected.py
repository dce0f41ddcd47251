"""What the model expected in place of one target, and how its loss follows from that."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.plan.scored.targets import Target
from llmexplorer.core.plan.token_uses import id_at
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.scoring.inspecting import Guess
from llmexplorer.gui.state.descriptions import is_dropped
from llmexplorer.gui.state.model.wording import chance_text, guess_text
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_TITLE = "What the model expected here"
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_CONTEXT_SHOWN = 24
_ROW, _TIGHT_ROW = 31, 21
_ABOVE_ROWS, _BELOW_ROWS = 46, 34


@dataclass(frozen=True)
class Bar:
    piece: str
    probability: float
    note: str


@dataclass(frozen=True)
class Account:
    given: str = ""
    likeliest: tuple[Bar, ...] = ()
    target: Bar | None = None
    arithmetic: str = ""
    remark: str = ""  # in place of the bars

    def __str__(self) -> str:
        bars = [f"{bar.piece} {bar.note}" for bar in (*self.likeliest, self.target) if bar]
        return "\n".join(filter(None, [self.given, *bars, self.arithmetic, self.remark]))


def _given(state: State, target: Target) -> str:
    context = range(target.position - min(target.context, _CONTEXT_SHOWN), target.position)
    text = state.corpus.tokenizer.vocabulary.bytes_of(state.plan.stream.read(context).tolist())
    return ("… " if target.context > _CONTEXT_SHOWN else "") + visible_bytes(text, " ")


def _account(state: State, target: Target, guess: Guess) -> Account:
    vocabulary, expected = state.corpus.tokenizer.vocabulary, guess.expectation
    likeliest = tuple(
        Bar(guess_text(vocabulary, token_id), chance, chance_text(chance))
        for token_id, chance in zip(expected.ids, expected.probabilities, strict=True)
    )
    chance, rank = expected.target_probability or 0, expected.target_rank
    note = f"{chance_text(chance)} · the target, choice no. {rank:,}"
    if guess.is_pooled:
        note += ", as “any other”"
    own = Bar(guess_text(vocabulary, id_at(state.plan.stream, target.position)), chance, note)
    arithmetic = f"loss = -ln({chance:.3g}) = {expected.target_loss:.2f}"
    return Account(_given(state, target), likeliest, own, arithmetic)


class Expected(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.account = Account()
        named(self, "expected", _TITLE)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        follow_zoom(self, lambda: self.setMinimumSize(px(200), px(125)))

    def refresh(self) -> None:
        self.account = self._current_account()
        self.setAccessibleDescription(str(self.account))
        self.update()

    def _current_account(self) -> Account:
        state, losses = self._state, self._state.losses
        if not losses or not state.selection:
            return Account(remark="Select a token in the text, to see what the model had in mind.")
        if not (target := losses.target_of(state.selection[0])):
            if is_dropped(state, state.selection[0]):
                return Account(remark="The recipe drops this document, so it has no loss.")
            return Account(remark="No window has this token as a target, so it has no loss.")
        if target.is_masked:
            remark = f"This target is masked ({IGNORED}), so the loss leaves it out."
            return Account(_given(state, target), remark=remark)
        if guesses := losses.guesses("expected", target.window, self.isVisible):
            return _account(state, target, guesses[target.column])
        return Account(_given(state, target), remark="Asking the model…")

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.draw(painter)

    def picture_size(self) -> QSize:
        return self.size()

    def draw(self, painter: QPainter) -> None:
        colours, account, width = theme.current(), self.account, self.width()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.label_font(px(13), bold=True))
        _write(painter, QRectF(0, 0, width, px(19)), _TITLE, colours.text)
        painter.setFont(theme.text_font(px(13)))
        given = painter.fontMetrics().elidedText(account.given, Qt.TextElideMode.ElideLeft, width)
        _write(painter, QRectF(0, px(21), width, px(19)), given, colours.muted)
        if not account.target:
            painter.setFont(theme.label_font(px(13)))
            below = QRectF(self.rect()).adjusted(0, px(_ABOVE_ROWS if given else 24), 0, 0)
            painter.drawText(below, Qt.TextFlag.TextWordWrap, account.remark)
            return
        room = self.height() - px(_ABOVE_ROWS + _BELOW_ROWS)
        likeliest = account.likeliest[: max(1, room // px(_TIGHT_ROW) - 1)]
        height = min(px(_ROW), room // (len(likeliest) + 1))
        line = QRectF(0, px(_ABOVE_ROWS), width, height)
        for bar in likeliest:
            self._draw_bar(painter, line, bar, colours.accent, 0.45)
            line.translate(0, height)
        line.translate(0, px(8))
        self._draw_bar(painter, line, account.target, colours.target, 1)
        painter.setFont(theme.text_font(px(13)))
        last = QRectF(0, line.bottom() + px(5), width, px(20))
        _write(painter, last, account.arithmetic, colours.text)

    def _draw_bar(
        self, painter: QPainter, line: QRectF, bar: Bar, ink: str, opacity: float
    ) -> None:
        colours, start = theme.current(), min(px(130), line.width() * 0.3)
        painter.setFont(theme.text_font(px(13)))
        wanted = painter.fontMetrics().horizontalAdvance(bar.piece) + px(7)
        spare = max(1, (line.height() - px(22)) / 2)
        chip = QRectF(0, line.y() + spare, min(wanted, start - px(6)), line.height() - 2 * spare)
        longest = max(px(20), line.width() - start - px(60))
        length = max(px(3), longest * bar.probability)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.translucent(ink, 0.1 + 0.08 * (opacity == 1)))
        painter.drawRoundedRect(chip, px(4), px(4))
        painter.setBrush(theme.translucent(ink, opacity))
        painter.drawRoundedRect(QRectF(start, line.center().y() - px(7), length, px(14)), 3, 3)
        _write(painter, chip.adjusted(px(3), 0, 0, 0), bar.piece, colours.text)
        painter.setFont(theme.label_font(px(12)))
        beside = line.adjusted(start + length + px(8), 0, 0, 0)
        if painter.fontMetrics().horizontalAdvance(bar.note) > beside.width() < length:
            _write(painter, line.adjusted(start + px(6), 0, 0, 0), bar.note, colours.on_bar)
        else:
            _write(painter, beside, bar.note, colours.muted)


def _write(painter: QPainter, box: QRectF, text: str, ink: str) -> None:
    painter.setPen(QColor(ink))
    fitting = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, _LEFT, fitting)
