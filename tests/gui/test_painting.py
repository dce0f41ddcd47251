"""Every painted view, judged by the pixels that reach the screen."""

import numpy as np
import pytest
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from llmexplorer.gui.widgets.theme import DARK, LIGHT
from tests.gui.geometry import lane_centre, token_rect
from tests.gui.pixels import Pixels, channels
from tests.support import SAMPLE_TEXT

WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen"  # a token each


@pytest.fixture
def app(app):
    app.menu("Light")
    return app


def chip(app, token_index):
    box = token_rect(app.view, token_index)
    assert not box.isEmpty()
    box.setHeight(app.view.flow.metrics.chip_height)
    return box


def id_line(app, token_index):
    box = token_rect(app.view, token_index)
    box.setTop(chip(app, token_index).bottom())
    return box


def gap_below(app, token_index):
    box = token_rect(app.view, token_index)
    return QRectF(box.x() + 2, box.bottom(), box.width() - 4, app.view.row_height - box.height())


def tokens_with(app, part, colour, tolerance=6):
    """Returns the visible tokens that have this colour in the given part of them."""
    shot = Pixels.of(app.view)
    return [at for at in app.state.visible if shot.inside(part(app, at)).count(colour, tolerance)]


def top_edge(app, token_index):
    box = chip(app, token_index)
    return QRectF(box.center().x() - 2, box.top() - 1, 4, 2)


def tints_from_left_to_right(shot):
    """Returns the tint of each chip in a row of chips, as its position among the theme's."""
    counts = np.array([shot.where(tint, 0).sum(axis=0) for tint in LIGHT.tints])
    columns = counts.argmax(axis=0)[counts.max(axis=0) > 2].tolist()
    return [tint for at, tint in enumerate(columns) if at == 0 or columns[at - 1] != tint]


def rows_with(mask):
    return np.flatnonzero(mask.any(axis=1))


def columns_with(mask):
    return np.flatnonzero(mask.any(axis=0))


@pytest.mark.parametrize(("mode", "colours"), [("Light", LIGHT), ("Dark", DARK)])
def test_neighbouring_tokens_have_chips_of_different_tints(app, mode, colours):
    app.menu(mode)
    shot = Pixels.of(app.view)
    assert [shot.inside(chip(app, at)).commonest() for at in range(10)] == list(colours.tints) * 2


def test_each_token_has_its_label_and_its_id(app):
    app.type_text(WORDS)
    shot = Pixels.of(app.view)
    for token_index in range(8):
        assert shot.inside(chip(app, token_index)).count(LIGHT.text, 60) > 10
        assert shot.inside(id_line(app, token_index)).ink() > 5


def test_the_window_is_a_solid_bar_and_its_target_a_dashed_one_a_token_later(app):
    app.type_text(WORDS)
    app.set(max_length=4, stride=2, batch_size=1)
    app.click("next_window")
    assert tokens_with(app, gap_below, LIGHT.accent) == [2, 3, 4, 5]
    assert tokens_with(app, gap_below, LIGHT.target) == [3, 4, 5, 6]
    shot = Pixels.of(app.view)
    assert np.diff(columns_with(shot.where(LIGHT.accent))).max() == 1
    assert np.diff(columns_with(shot.where(LIGHT.target))).max() > 1


def test_the_navigator_has_a_key_to_both_bars(app):
    shot = Pixels.of(app["play"].parentWidget())
    assert shot.count(LIGHT.accent) > 50
    assert shot.count(LIGHT.target) > 50


def test_the_selection_is_outlined_and_shaded(app):
    app.type_text(WORDS)
    assert tokens_with(app, top_edge, LIGHT.text, 90) == []
    app.click_token(2)
    app.click_token(4, Qt.KeyboardModifier.ShiftModifier)
    assert tokens_with(app, top_edge, LIGHT.text, 90) == [2, 3, 4]
    assert Pixels.of(app.view).inside(chip(app, 3)).commonest() not in LIGHT.tints


def test_hits_are_outlined_and_the_current_one_is_the_selection(app):
    app.type_text("a cat and a cat and a cat")
    app.type_into("find", "cat", enter=True)
    app.settle()
    assert tokens_with(app, top_edge, LIGHT.hit, 90) == [4, 7]
    assert tokens_with(app, top_edge, LIGHT.text, 90) == [1]


def test_tokens_that_are_never_an_input_are_faded(app):
    app.type_text(WORDS)
    app.set(max_length=2, stride=4, batch_size=1)
    shot = Pixels.of(app.view)
    grounds = [shot.inside(chip(app, at)).commonest() for at in range(13)]
    assert [at for at in range(13) if grounds[at] in LIGHT.tints] == [0, 1, 4, 5, 8, 9]
    assert QColor(grounds[2]).lightness() > QColor(LIGHT.tints[2]).lightness()
    assert shot.inside(chip(app, 2)).ink() > 5  # still readable


def test_a_packed_document_is_not_faded_for_sharing_a_window(app):
    app.type_text("one two<|endoftext|>three four<|endoftext|>five six<|endoftext|>")
    app.state.change_spec(method="pack", max_length=4, batch_size=1)
    app.settle()
    shot = Pixels.of(app.view)
    grounds = [shot.inside(chip(app, at)).commonest() for at in range(8)]
    assert [at for at in range(8) if grounds[at] in LIGHT.tints] == [0, 1, 3, 4, 6, 7]


def test_validation_has_a_flag_at_its_start_and_a_bar_in_the_margin(app):
    app.type_text("one two three four\nfive six seven eight\nnine ten eleven twelve\n")
    assert Pixels.of(app.view).count(LIGHT.validation) == 0
    app.set(max_length=2, batch_size=1, validation=50)
    first, shot = app.state.plan.validation.first_token, Pixels.of(app.view)
    start = chip(app, first)
    assert shot.inside(QRectF(start.x(), start.y() - 11, 50, 10)).share(LIGHT.validation) > 0.3
    margins = [QRectF(0, chip(app, at).y(), 10, 20) for at in (0, 5, 10)]
    assert [shot.inside(box).count(LIGHT.validation) > 0 for box in margins] == [False, True, True]


def test_a_document_ends_with_a_dark_chip_and_a_line_across_the_view(app):
    app.type_text("one two\nthree<|endoftext|>four")
    shot = Pixels.of(app.view)
    assert shot.inside(chip(app, 4)).commonest() == LIGHT.special

    def has_line(token_index):
        gap = gap_below(app, token_index)
        far_right = QRectF(app.view.width() - 200, gap.y(), 150, gap.height())
        return shot.inside(far_right).share(LIGHT.surface) < 1

    assert [has_line(at) for at in (0, 4, 5)] == [False, True, False]


def test_split_words_are_outlined_on_request(app):
    app.type_text("the Akwirw and the rest")
    assert tokens_with(app, top_edge, LIGHT.target, 90) == []
    app.menu("Mark split words")
    assert tokens_with(app, top_edge, LIGHT.target, 90) == [1, 2, 3, 4]


@pytest.fixture
def overview(app, write):
    app.open(write("needle " + SAMPLE_TEXT.replace("<|endoftext|>", "") * 20))
    return app["overview"]


def along(mask):
    """Returns where a mark starts and ends, as shares of the strip's height."""
    rows = rows_with(mask)
    assert len(rows)
    return rows[0] / len(mask), rows[-1] / len(mask)


def test_the_overview_frames_what_is_in_view_and_ticks_the_window(app, overview):
    assert along(Pixels.of(overview).where(LIGHT.muted, 45))[1] < 0.15
    app.type_into("window_number", app.state.side.count // 2, enter=True)
    shot = Pixels.of(overview)
    assert along(shot.where(LIGHT.muted, 45)) == pytest.approx((0.5, 0.5), abs=0.08)
    assert along(shot.where(LIGHT.accent, 30)) == pytest.approx((0.5, 0.5), abs=0.03)


def test_the_overview_shades_each_side_and_marks_the_cut(app, overview):
    app.set(validation=25)
    shot = Pixels.of(overview)
    cut = along(shot.where(LIGHT.validation, 10))
    assert cut == pytest.approx((0.75, 0.75), abs=0.03)
    track = channels(LIGHT.border)
    red, green, blue = shot.rows[overview.height() // 2, 8]
    assert red < track[0] - 20 and blue > green + 20
    red, green, blue = shot.rows[overview.height() * 7 // 8, 8]
    assert red < track[0] - 20 and abs(blue - green) < 10


def test_the_overview_shows_where_the_hits_are(app, overview):
    assert Pixels.of(overview).count(LIGHT.hit, 30) == 0
    app.type_into("find", "needle", enter=True)
    app.settle()
    assert along(Pixels.of(overview).where(LIGHT.hit, 30))[1] < 0.05
    app.type_into("find", "village", enter=True)
    app.settle()
    assert along(Pixels.of(overview).where(LIGHT.hit, 30))[1] > 0.9


@pytest.mark.parametrize("name", ["frequency_plot", "length_plot", "density_plot"])
def test_a_plot_joins_its_points_and_labels_its_axes(app, name):
    app.tab("Statistics")
    plot = app[name]
    shot, points = Pixels.of(plot), plot.pixels()
    for x, y in ((points[:-1] + points[1:]) / 2).tolist():
        assert shot.inside(QRectF(x - 2, y - 2, 5, 5)).count(LIGHT.accent, 90)
    assert shot.share(LIGHT.accent, 90) < 0.1
    assert shot.inside(QRectF(0, 36, 32, plot.height() - 50)).ink() > 10
    assert shot.inside(QRectF(30, plot.height() - 15, plot.width(), 15)).ink() > 10


def test_the_length_plot_marks_max_length(app):
    app.tab("Statistics")

    def marked_column():
        return Pixels.of(app["length_plot"]).where(LIGHT.target, 70).sum(axis=0).argmax()

    before = marked_column()
    app.set(max_length=700)
    assert marked_column() > before + 50


def test_the_diagram_shows_the_target_one_column_after_the_input(app):
    diagram = app["window_diagram"]
    app.click("next_window")
    shot, column = Pixels.of(diagram), diagram.axis().column_width
    inputs, targets = (shot.where(colour, 0) for colour in (LIGHT.accent, LIGHT.target))
    for bar in (inputs, targets):
        assert np.ptp(columns_with(bar)) == pytest.approx(8 * column, abs=6)
        assert rows_with(bar).mean() == pytest.approx(lane_centre(diagram, 1).y(), abs=10)
    assert columns_with(targets)[0] - columns_with(inputs)[0] == pytest.approx(column, abs=3)


def test_the_diagram_shows_tokens_neighbours_and_times_seen(app):
    diagram = app["window_diagram"]
    shot, axis = Pixels.of(diagram), diagram.axis()
    tokens = shot.inside(QRectF(0, 20, diagram.width(), 22))
    assert tints_from_left_to_right(tokens) == [at % 5 for at in range(len(axis.columns))]
    assert tokens.ink() > 100
    neighbour = lane_centre(diagram, 1)
    red, _, blue = shot.rows[round(neighbour.y()) - 6, round(neighbour.x())]
    assert blue > red + 40

    def times_seen(position):
        x = lane_centre(diagram, 0).x() + (position - 1) * axis.column_width
        y = lane_centre(diagram, axis.lanes[-1]).y() + 23
        return shot.inside(QRectF(x + 2, y, axis.column_width - 4, 18))

    once, twice = times_seen(0), times_seen(5)
    assert QColor(twice.commonest()).lightness() < QColor(once.commonest()).lightness() < 255
    assert twice.ink() > 3


def test_the_merge_tree_tints_the_parts_that_stand_and_joins_them(app):
    tree = app["merge_tree"]
    app.type_into("word", "ir")
    merged = Pixels.of(tree)
    assert tints_from_left_to_right(merged) == [0]
    app.click("previous_merge")
    apart = Pixels.of(tree)
    assert tints_from_left_to_right(apart) == [0, 1]
    root, leaves = (rows_with(shot.where(LIGHT.tints[0], 0)) for shot in (merged, apart))
    assert root[-1] < leaves[0]
    between = QRectF(0, root[-1] + 6, tree.width(), leaves[0] - root[-1] - 10)
    assert merged.inside(between).where(LIGHT.accent, 120).any(axis=1).all()
    assert merged.inside(QRectF(0, root[0], tree.width(), len(root))).count(LIGHT.text, 70) > 3


def test_the_token_strip_has_a_chip_for_each_fragment(app):
    app.type_into("word", "Akwirw")
    shot = Pixels.of(app["word_fragments"])
    assert tints_from_left_to_right(shot) == [0, 1, 2, 3]
    assert shot.ink() > 50


def test_the_aligned_view_has_both_spellings_and_frames_where_they_differ(app):
    app.tab("Word-level")
    app.type_into("word_level_text", "the printer")
    shot = Pixels.of(app["word_level"])
    chip_rows = rows_with(shot.where(LIGHT.tints[0], 0))
    assert (np.diff(chip_rows) > 5).sum() == 1  # two lines of chips
    assert shot.count(LIGHT.target, 40) == 0
    app.type_into("word_level_text", "the Zyx")
    shot = Pixels.of(app["word_level"])
    agreed = columns_with(shot.where(LIGHT.tints[0], 0))
    frame = columns_with(shot.where(LIGHT.target, 40))
    assert len(frame) > 30
    assert frame[0] > agreed[-1]


def test_table_cells_show_tokens_as_chips(app):
    app.tab("Predictions")
    table = app["predictions"]
    shot = Pixels.of(table)
    context, target = (shot.inside(table.visualRect(table.model().index(2, at))) for at in (1, 3))
    assert tints_from_left_to_right(context) == [0, 1, 2]
    assert tints_from_left_to_right(target) == [3]
    assert target.ink() > 10


def test_an_empty_table_says_why(app):
    app.tab("Hits")
    assert Pixels.of(app["hits"]).ink() > 50


def test_a_picked_point_of_a_plot_gets_a_ring(app):
    app.tab("Statistics")
    plot = app["density_plot"]
    x, y = plot.pixels()[0].tolist()
    around = QRectF(x - 5, y - 5, 11, 11)
    before = Pixels.of(plot).inside(around)
    QTest.keyClick(plot, Qt.Key.Key_Right)
    assert Pixels.of(plot).inside(around) != before
