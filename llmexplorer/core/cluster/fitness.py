"""Whether a worker would write the caller's bytes: it needs the same code and the same files."""

import hashlib
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError

# Those that decode, parse, tokenize or encode.
_LIBRARIES = (
    "chardet",
    "fastokens",
    "jinja2",
    "numpy",
    "orjson",
    "pyarrow",
    "regex",
    "tiktoken",
    "tokenizers",
)
WAY_TO_SAME_VERSIONS = "Install the same versions on every machine, and start the workers anew."


class UnfitWorker(Exception):
    """Says what is wrong with a worker, as the rest of a sentence that begins with its name."""

    def for_users(self, worker: str) -> ExplorerError:
        return ExplorerError(f"The worker {worker} {self}")


@cache
def versions() -> dict[str, str]:
    """Our own is a hash of the core's code, since two checkouts may bear one number."""
    from importlib import metadata  # slow to import, and every export imports this module

    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_bytes())
    found = {"Python": "{}.{}".format(*sys.version_info), "llmexplorer": digest.hexdigest()[:8]}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def require_fit(callers_versions: Mapping[str, str], paths: Iterable[str]) -> None:
    """Runs on a worker."""
    for name, wanted in callers_versions.items():
        if (own := versions().get(name, wanted)) != wanted:  # one that lacks it tells on use
            raise UnfitWorker(
                f"has another version of {name}: {own}, and here it is {wanted}. "
                f"{WAY_TO_SAME_VERSIONS}"
            )
    require_visible(paths)


def unfitness(callers_versions: Mapping[str, str], paths: Iterable[str]) -> str | None:
    """Asks the same, but returns the cause: Dask would log an exception as a crash."""
    try:
        require_fit(callers_versions, paths)
    except UnfitWorker as unfit:
        return str(unfit)
    return None


def require_visible(paths: Iterable[str | Path]) -> None:
    for path in paths:
        if not os.path.exists(path):
            raise UnfitWorker(
                f"does not see {path}. Workers need the sources, the cache "
                f"(LLMEXPLORER_CACHE_DIR) and the export's folder under the same paths as here."
            )
