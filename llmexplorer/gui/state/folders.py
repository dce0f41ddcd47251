"""Where a file chooser starts."""

from llmexplorer.core.base.resources import is_shipped
from llmexplorer.gui.state.state import State


def corpus_folder(state: State) -> str:
    """Returns the folder of the user's own source. Without one, "" leaves the choice to Qt."""
    request = state.corpus.request
    return str(request.paths[0].parent) if request and not is_shipped(request.paths[0]) else ""
