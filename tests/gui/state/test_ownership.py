"""Only the state changes the state, and only it says that something has changed."""

import ast

import pytest
from PySide6.QtCore import Signal

from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.presentation import Presentation
from llmexplorer.gui.state.search_results import SearchResults
from llmexplorer.gui.state.state import State
from tests.support import ROOT

GUI = ROOT / "llmexplorer" / "gui"
OWNERS = {"state", "finder", "opener", "search"}
EVENTS = {
    name
    for owner in (State, Presentation, Finder, SearchResults)
    for name, it in vars(owner).items()
    if isinstance(it, Signal)
}


def is_of_an_owner(node):
    """Returns whether this is an attribute such as `state.x` or `self._finder.x`."""
    if not isinstance(node, ast.Attribute):
        return False
    return ast.unparse(node.value).split(".")[-1].lstrip("_") in OWNERS


def is_event(node):
    return isinstance(node, ast.Attribute) and node.attr in EVENTS


def trespasses(source):
    """Yields each expression that writes to an owner, pries into it, or sends its event."""
    for node in ast.walk(ast.parse(source)):
        if is_of_an_owner(node):
            if not isinstance(node.ctx, ast.Load) or node.attr.startswith("_"):
                yield ast.unparse(node)
        elif isinstance(node, ast.Attribute) and node.attr == "emit" and is_event(node.value):
            yield ast.unparse(node)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".connect"):
            yield from (ast.unparse(each) for each in node.args if is_event(each))


def test_no_other_module_writes_the_state_or_emits_its_events():
    outside = [path for path in GUI.rglob("*.py") if path.parent != GUI / "state"]
    assert len(outside) > 40
    found = [(path.name, each) for path in outside for each in trespasses(path.read_text("utf-8"))]
    assert found == []


@pytest.mark.parametrize(
    "source",
    [
        "self._state.visible = range(0)",
        "state._selection.start",
        "self.state.window_changed.emit()",
        "box.clicked.connect(state.word_changed)",
    ],
)
def test_the_check_finds_each_kind(source):
    assert len(list(trespasses(source))) == 1


def test_all_that_the_state_shows_is_read_only(app):
    public = [name for name in vars(app.state) if not name.startswith("_")]
    assert [name for name in public if not isinstance(getattr(State, name, None), Signal)] == []
    with pytest.raises(AttributeError):
        app.state.visible = range(0)
