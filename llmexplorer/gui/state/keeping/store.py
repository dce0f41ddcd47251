"""The app's own small files. A failure to read or to write one never stops the app."""

import json
from pathlib import Path
from typing import Any

from llmexplorer.core import workspace
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import ExplorerError


def write(path: Path, data: bytes) -> bool:
    """Returns whether it worked. A crash leaves the old file or the new one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data)
    except (OSError, ExplorerError):
        return False
    return True


def write_workspace(path: Path, kept: workspace.Workspace) -> bool:
    """It only names the user's files, so that deleting one leaves no copy behind."""
    return write(path, workspace.encode(kept, path, with_copies=False))


def read_object(path: Path) -> dict[str, Any]:
    try:
        with open_regular(path) as file:
            return dict(json.load(file))
    except (OSError, ExplorerError, ValueError, TypeError, RecursionError):
        return {}


def read_workspace(path: Path) -> workspace.Workspace | None:
    try:
        return workspace.read(path)
    except ExplorerError:
        return None
