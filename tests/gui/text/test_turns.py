import json
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QRectF

from llmexplorer.core.corpus.places import first_question, turn_at
from llmexplorer.core.corpus.tables import ANSWER, TURN
from llmexplorer.core.sources.texts import ROLES
from llmexplorer.gui.widgets.theme import DARK, LIGHT
from tests.gui.geometry import token_rect
from tests.gui.pixels import Pixels, channels
from tests.support import gpt2_ids

# The role, the template's wording, and what is said. Nothing here ends a line.
CHAT = [
    ("system", "<<SYS>>", " Be brief"),
    ("user", " [INST]", " Name a colour"),
    ("assistant", " [/INST]", " Seven of them"),
    ("user", " [INST]", " No, a colour"),
    ("assistant", " [/INST]", " Deep blue"),
]


def show_chat(app, write, chat=CHAT, keeps_turns=True):
    """Shows a conversation whose first answer has weight 0, with plain text after it."""
    app.open(write("".join(wording + said for _, wording, said in chat) + "<|endoftext|>Text"))
    rows, position = [], 0
    for role, wording, said in chat:
        said_start, stop = (position + len(gpt2_ids(each)) for each in (wording, wording + said))
        rows.append((position, said_start, stop, ROLES.index(role)))
        position = stop
    masked, *answers = [row[1:3] for row in rows if ROLES[row[3]] == "assistant"]
    tables = replace(
        app.state.corpus.tables,
        turns=np.array(rows if keeps_turns else [], TURN),
        answers=np.array(answers, ANSWER),
        masked=np.array([masked], ANSWER),
    )
    app.state.set_corpus(replace(app.state.corpus, tables=tables))
    app.menu("Fill the window with this panel")
    app.settle()
    return rows


def names(app):
    return [text for text, _ in app.painted() if text in (*ROLES, "answer")]


def ground(app, token_index):
    """Returns the colour just above a token, where no letter and no chip is."""
    box = token_rect(app.view, token_index)
    return Pixels.of(app.view).inside(QRectF(box.center().x(), box.top() - 1, 1, 1)).rows[0, 0]


@pytest.mark.parametrize(("mode", "colours"), [("Light", LIGHT), ("Dark", DARK)])
def test_turns_are_named_rows_and_only_answers_are_green(app, write, mode, colours):
    app.menu(mode)
    app.click("page_corpus")
    app.view.setFocus()
    rows = show_chat(app, write)
    surface = channels(colours.surface)
    green = surface + 0.15 * (channels(colours.answer) - surface)
    for look in ("text", "pieces", "ids"):
        app.state.choose_look(look)
        assert [row.first for row in app.view.rows[:5]] == [row[0] for row in rows]
        assert names(app) == [role for role, _, _ in CHAT]
        tokens = range(len(app.state.corpus))
        shaded = [each for each in tokens if np.abs(ground(app, each) - green).max() <= 2]
        assert shaded == list(range(*rows[4][1:3]))
    app.click_token(rows[3][1])
    assert app.selected_text() == " No"
    assert app.hover(rows[3][1]).endswith("user's turn")
    assert app.hover(rows[3][0]).endswith("added by the template")
    assert "weight 0, so it is never a target" in app.hover(rows[2][1])
    assert "turn" not in app.hover(len(app.state.corpus) - 1)


def test_a_turn_with_weight_0_is_not_underlined_as_a_target(app, write):
    app.menu("Light")
    rows = show_chat(app, write, CHAT * 2)
    app.state.change_spec(method="sliding", loss="all", max_length=32, stride=32, batch_size=1)
    app.view.setFocus()
    app.settle()

    def is_target(token_index):
        below = token_rect(app.view, token_index).adjusted(2, 0, -2, 10)
        return Pixels.of(app.view).inside(below).count(LIGHT.target) > 0

    assert is_target(rows[1][1])
    assert not any(map(is_target, range(*rows[2][1:3])))


def test_answers_without_turns_are_still_named_and_plain_text_has_no_margin(app, write):
    left = token_rect(app.view, 0).left()
    app.view.setFocus()
    show_chat(app, write, keeps_turns=False)
    assert "answer" in names(app)
    assert token_rect(app.view, 0).left() > left
    app.open(write("Plain text", "other.txt"))
    assert token_rect(app.view, 0).left() == left


def test_turns_start_rows_all_through_a_long_line(app, write):
    rows = show_chat(app, write, CHAT * 90)
    corpus = app.state.corpus
    firsts = {row.first for row in app.view.flow.rows_from(0, len(corpus))}
    assert firsts >= {row[0] for row in rows}
    assert all(app.view.flow.row_at(row[0] - 1).end == row[0] for row in reversed(rows[1:]))
    assert first_question(corpus, corpus.document(0)) == range(*rows[1][1:3])
    assert first_question(corpus, corpus.document(1)) is None
    assert turn_at(corpus, corpus.document(1).start) is None


@pytest.mark.parametrize(
    "record",
    [
        {"instruction": "Name a colour.", "output": "Blue"},
        {"prompt": "Name a colour.", "completion": " Blue"},
        {"messages": [{"role": role, "content": f"{said[1:]}."} for role, _, said in CHAT]},
    ],
)
def test_lists_start_with_what_the_user_said(app, write, record):
    app.open(write(f"{json.dumps(record)}\n" * 2, "chats.jsonl"))
    app.tab("Documents")
    assert [row[1] for row in app.cells("documents")] == ["Name a colour."] * 2
    assert "user" in names(app)
    app.tab("Duplicates")
    assert app.cells("duplicates")[0][0] == "Name a colour."
