"""Tokens, sliding windows and batches of language-model training text.

The names in `__all__` are the public interface; every submodule is internal. They load on first
use, so importing this package loads neither Qt nor torch.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would delay the commands' handling of Ctrl+C
if TYPE_CHECKING:
    from typing import Any

    from llmexplorer.api import export_corpus, load_embedding_tables, open_corpus
    from llmexplorer.core.base.errors import ExplorerError
    from llmexplorer.core.tokenizers.registry import get_tokenizer
    from llmexplorer.datasets import ExportDataset, GPTDatasetV1, create_dataloader_v1, load_batches
    from llmexplorer.for_transformers import transformers_dataset

__version__ = "2.0.0"
__all__ = [
    "ExplorerError",
    "ExportDataset",
    "GPTDatasetV1",
    "create_dataloader_v1",
    "export_corpus",
    "get_tokenizer",
    "load_batches",
    "load_embedding_tables",
    "open_corpus",
    "transformers_dataset",
]

_HOMES = {
    "ExplorerError": "core.base.errors",
    "GPTDatasetV1": "datasets",
    "create_dataloader_v1": "datasets",
    "get_tokenizer": "core.tokenizers.registry",
    "load_batches": "datasets",
    "load_embedding_tables": "api",
    "open_corpus": "api",
    "export_corpus": "api",
    "ExportDataset": "datasets",
    "transformers_dataset": "for_transformers",
}


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'llmexplorer' has no attribute {name!r}")
    return getattr(import_module(f"llmexplorer.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
