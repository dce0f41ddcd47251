"""The menu of presets, each with the settings that it makes."""

from PySide6.QtWidgets import QMenu, QPushButton, QWidgetAction

from llmexplorer.core.plan.presets import PRESETS, Preset
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    holder,
    label,
    named,
    row,
)


def presets_button(state: State) -> QPushButton:
    def show_menu() -> None:
        corner = opener.mapToGlobal(opener.rect().bottomRight())
        corner.setX(corner.x() - menu.sizeHint().width())
        menu.popup(corner)

    opener = named(button("Presets ▾", show_menu, "link"), "presets", "Presets")
    menu = named(QMenu(opener), "presets_menu", "Presets")
    for preset in PRESETS:
        menu.addAction(_entry(menu, state, preset))
    return opener


def _entry(menu: QMenu, state: State, preset: Preset) -> QWidgetAction:
    def choose() -> None:
        menu.close()
        state.change_settings(preset.changes(state.recipe))

    action = QWidgetAction(menu)
    action.setText(preset.title)
    action.triggered.connect(choose)
    title = named(button(preset.title, action.trigger, "link"), preset.key, preset.title)
    lines = column(row(title, STRETCH), label(preset.description, "muted"), margin=8, spacing=2)
    entry = holder(lines)
    entry.setFocusPolicy(title.focusPolicy())
    entry.setFocusProxy(title)
    action.setDefaultWidget(entry)
    return action
