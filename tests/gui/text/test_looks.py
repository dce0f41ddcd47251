import pytest
from PySide6.QtGui import QFontMetricsF

from llmexplorer.gui.widgets.theme import LIGHT
from tests.gui.geometry import token_rect
from tests.gui.pixels import Pixels


def test_plain_text_runs_on_and_is_still_made_of_tokens(app):
    app.menu("Light")
    app.type_text(line := "Akwirw ier, To AVATAR")
    app.click("look_text")
    assert "".join(app.painted_text()) == line
    assert not any(Pixels.of(app.view).count(tint, 0) > 50 for tint in LIGHT.tints)
    last = token_rect(app.view, len(app.state.corpus) - 1)
    width = QFontMetricsF(app.view.flow.metrics.font).horizontalAdvance(line)
    assert last.right() - token_rect(app.view, 0).left() == pytest.approx(width, abs=0.5)
    app.click_token(2)
    assert app.selected_text() == "ir"


def test_plain_text_keeps_a_space_where_the_direction_turns(app):
    app.type_text("say שלום עולם now")
    app.click("look_text")
    cells = sorted(app.view.rows[0].cells, key=lambda cell: cell.x)
    seen = "".join(cell.label[::-1] if cell.right_to_left else cell.label for cell in cells)
    assert seen == f"say {'שלום עולם'[::-1]} now"


def test_a_long_window_is_underlined_at_its_ends_and_only_on_the_sampling_page(app):
    def underlined():
        shot, found = Pixels.of(app.view), []
        for token_index in app.state.visible:
            box = token_rect(app.view, token_index)
            if shot.inside(box.adjusted(2, box.height(), -2, 10)).count(LIGHT.target, 6):
                found.append(token_index)
        return found

    app.menu("Light")
    app.state.change_spec(max_length=40)
    assert underlined() == [1, 2, 38, 39, 40]
    picture = app.window.bench.text.picture()
    assert "max_length 40" in picture.settings
    assert {"input", "target", "the window"} <= {key.label for key in picture.legend}
    app.tab("Split words")
    app.state.choose_look("ids")
    assert underlined() == []
    assert "max_length" not in app.window.bench.text.picture().settings


def test_the_corpus_page_has_its_own_look_and_never_changes_the_first_page(launch):
    app = launch()
    app.click("look_pieces")
    app.tab("Documents")
    assert app.view.flow.metrics.plain
    app.close()
    app = launch()
    app.tab("Windows")
    assert app.state.display.look == "pieces"
