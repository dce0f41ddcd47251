"""An edit's name in the app."""

import re

from llmexplorer.core.analysis.repeated_lines import pattern_of
from llmexplorer.core.edits.registry import Edit


def title_of(edit: Edit) -> str:
    """A pattern that stands for just one line is shown as that line."""
    if edit.setting == "drop_lines":
        inner = edit.value.removeprefix(r"^\s*").removesuffix(r"\s*$")
        line = re.sub(r"\\(.)", r"\1", inner)
        if pattern_of(line) == edit.value:
            return f"Drop the line “{line}”"
    return edit.label
