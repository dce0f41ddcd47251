"""What the app asks of the process that holds its model. Importing this imports no torch."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.model import hub
from llmexplorer.core.model.facts import ModelFacts

if TYPE_CHECKING:
    from llmexplorer.core.model.language_model import LanguageModel

T = TypeVar("T")
GPT2 = "gpt2"
GPT2_BYTES = 548_105_836  # known without asking the network, so that a button can say it


def hold(
    _: None, source: str, heads: int | None, device: str | None
) -> "Work[tuple[LanguageModel | None, ModelFacts | None]]":
    """Returns the model and its facts, or None twice if it would have to be downloaded."""
    if not hub.is_cached(source):
        return None, None
    yield Progress("Loading")
    from llmexplorer.core.model.loading import load_model

    model = load_model(source, heads, device)
    return model, model.facts


def release(_: None) -> tuple[None, None]:
    return None, None


def known_size(source: str) -> int | None:
    return GPT2_BYTES if source == GPT2 else None


def is_here(source: str) -> Work[bool]:
    yield Progress("Looking")
    return hub.is_cached(source)


def look_up_size(source: str) -> Work[int]:
    yield Progress("Looking up its size")
    return hub.download_size(source)


def beside_model(_: None, function: Callable[..., T], *arguments: object) -> T:
    """Calls what needs no model, but is too slow for the app's own process."""
    return function(*arguments)
