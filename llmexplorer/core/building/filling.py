"""Choose how a new entry of the cache is filled."""

from collections.abc import Callable
from functools import partial

from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.work import Work
from llmexplorer.core.building.joining import join_on_threads
from llmexplorer.core.building.parts import Part, tokenize_part
from llmexplorer.core.building.scheduler import usual_jobs
from llmexplorer.core.corpus.corpus import Facts, Request
from llmexplorer.core.corpus.tables import Sizes
from llmexplorer.core.tokenizers.base import Tokenizer

Filler = Callable[[Lease], Work[tuple[Sizes, Facts]]]


def is_lone(parts: list[Part]) -> bool:
    """Tells whether one part is the whole corpus, so that nothing need be copied."""
    return len(parts) == 1 and not parts[0].is_held_out


def filler_of(parts: list[Part], tokenizer: Tokenizer, request: Request) -> Filler:
    if request.cluster:
        from llmexplorer.core.building.cluster_filling import join_on_cluster, tokenize_on_cluster

        if is_lone(parts):
            return partial(tokenize_on_cluster, request.cluster, parts[0], tokenizer)
        return partial(join_on_cluster, request.cluster, parts, tokenizer, request.jobs)
    if is_lone(parts):
        return partial(tokenize_part, parts[0], tokenizer)
    return partial(join_on_threads, parts, tokenizer, request.jobs or usual_jobs())
