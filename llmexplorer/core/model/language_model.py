"""A loaded model, the same to its callers whatever file it came from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from llmexplorer.core.model.facts import ModelFacts
from llmexplorer.core.model.gpt import GPT


@dataclass(eq=False)
class LanguageModel:
    facts: ModelFacts
    hidden: Callable[[Tensor, Tensor | None], Tensor]  # as `GPT.hidden`
    head: Tensor | None  # None where `hidden` gives the logits themselves
    token_table: Tensor  # a row for every ID
    position_table: Tensor | None
    kept_ids: Tensor | None = None  # a trial's: entry i is kept_ids[i], and the last all others
    entry_of_id: Tensor | None = None
    _buffer: Tensor | None = field(default=None, repr=False)

    def entries(self, ids: Tensor) -> Tensor:
        """Returns where these IDs stand among the model's inputs and logits."""
        return ids if self.entry_of_id is None else self.entry_of_id[ids]

    def logits(self, vectors: Tensor) -> Tensor:
        """Scores a few vectors. The result is the caller's to change, until the next call."""
        if self.head is None:
            return vectors
        if self._buffer is None or len(self._buffer) < len(vectors):
            self._buffer = vectors.new_empty(len(vectors), len(self.head))
        return torch.mm(vectors, self.head.T, out=self._buffer[: len(vectors)])


def from_gpt(
    gpt: GPT,
    name: str,
    tokenizer: str | None = None,
    kept_ids: Tensor | None = None,
    vocab_size: int | None = None,
) -> LanguageModel:
    """`kept_ids` go with the `vocab_size` of the tokenizer that they were chosen from."""
    config, table = gpt.config, gpt.token_table.detach()
    facts = ModelFacts(
        name=name,
        parameters=sum(weights.numel() for weights in gpt.parameters()),
        layers=config.layers,
        heads=config.heads,
        width=config.width,
        context=config.context,
        vocab_size=vocab_size or config.vocab_size,
        device=str(table.device),
        tokenizer=tokenizer,
        kept_tokens=None if kept_ids is None else len(kept_ids),
    )
    entry_of_id = None
    if kept_ids is not None:
        kept_ids = kept_ids.to(table.device)
        entry_of_id = torch.full((facts.vocab_size,), len(kept_ids), device=table.device)
        entry_of_id[kept_ids] = torch.arange(len(kept_ids), device=table.device)
        table = table[entry_of_id]
    head, positions = gpt.head.detach(), gpt.position_table.detach()
    return LanguageModel(facts, gpt.hidden, head, table, positions, kept_ids, entry_of_id)
