"""Where the program keeps its own files."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    chosen = os.environ.get("LLMEXPLORER_CACHE_DIR")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("llmexplorer", False)


def config_folder() -> Path:
    chosen = os.environ.get("LLMEXPLORER_CONFIG_DIR")
    return Path(chosen) if chosen else platformdirs.user_config_path("llmexplorer", False)
