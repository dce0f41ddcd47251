import json
import shutil
from dataclasses import astuple

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.gui.widgets import theme
from tests.gui.driver import CTRL
from tests.support import ROOT, gpt2_ids

V1 = ROOT / "tests" / "formats" / "v1"


def test_settings_come_back_and_reset_layout_undoes_them(launch, write):
    first = launch()
    usual = first.window.bench.sampling.splitters["columns"].sizes()
    first.open(write("recent words", "a&b.txt"))
    first.set(max_length=5)
    first.menu("Dark")
    first.shortcut(Qt.Key.Key_2, CTRL)
    first.window.bench.sampling.splitters["columns"].setSizes([950, 462])
    first.close()
    app = launch()
    assert (app["max_length"].value(), app["tabs"].currentIndex(), theme.current()) == (
        5,
        1,
        theme.DARK,
    )
    assert app.window.bench.sampling.splitters["columns"].sizes()[1] > usual[1] + 50
    next(
        menu for menu in app.window.findChildren(QMenu) if "recent" in menu.title()
    ).aboutToShow.emit()
    app.menu(f"ab.txt  ({write('', 'x').parent})")
    app.settle()
    assert app.painted_ids() == gpt2_ids("recent words")
    app.menu("Reset layout")
    app.window.resize(1440, 860)
    app.settle()
    assert app["tabs"].currentIndex() == 0
    assert app.window.bench.sampling.splitters["columns"].sizes()[1] == pytest.approx(
        usual[1], abs=15
    )


def test_settings_of_version_1_open_for_ever(launch):
    config_folder().mkdir()
    shutil.copy(V1 / "settings.json", config_folder())
    app = launch()
    assert (app["max_length"].value(), app["tabs"].currentIndex(), theme.current()) == (
        16,
        1,
        theme.DARK,
    )
    assert astuple(app.state.display) == (False, True, False, 1.33, True)
    assert app.window.preferences.recent[0].reading.field == "body"


@pytest.mark.parametrize(
    "damaged",
    [
        b"\xff\0\1",
        b"[1, 2]",
        b'{"theme": [], "sampling": {"stride": 0}, "display": {"zoom": 1e99}, "recent": [3]}',
        b'{"tokenizer": "gone.json", "layout": {"window": "@@", "left": "-1 x", "tab": "None"}}',
        b'{"tokenizer": 5, "layout": {"columns": 7}, "recent": [{"paths": [], "reading": {}}]}',
    ],
)
def test_damaged_settings_never_stop_a_start(launch, damaged):
    config_folder().mkdir()
    (config_folder() / "settings.json").write_bytes(damaged)
    app = launch()
    assert app.painted_ids()[:2] == [464, 7404]
    app.close()
    assert json.loads((config_folder() / "settings.json").read_text())["sampling"]["stride"] == 4
