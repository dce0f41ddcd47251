"""A GPT, whole. With the right weights it is GPT-2, the book's model, nanoGPT's or a trial's.

The comments give shapes: B rows in a batch, T tokens in a row, and W numbers for a token.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class GPTConfig:
    vocab_size: int
    context: int  # the most tokens that it can see at once
    width: int
    layers: int
    heads: int
    tied: bool = True  # the token table also scores the next token, in place of a head
    bias: bool = True
    qkv_bias: bool = True
    exact_gelu: bool = False  # GPT-2 and the book approximate it with tanh


class Attention(nn.Module):
    """Each token gathers from the tokens before it, in several heads at once (chapter 3)."""

    def __init__(self, config: GPTConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.qkv = nn.Linear(config.width, 3 * config.width, config.bias and config.qkv_bias)
        self.out = nn.Linear(config.width, config.width, config.bias)

    def forward(self, x: Tensor, may_see: Tensor | None) -> Tensor:
        queries, keys, values = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (B, heads, T, W / heads)
            for part in self.qkv(x).chunk(3, dim=-1)
        )
        # softmax(queries @ keys.T / sqrt(W / heads)) @ values, over what each token may see
        gathered = functional.scaled_dot_product_attention(
            queries, keys, values, attn_mask=may_see, is_causal=may_see is None
        )
        result: Tensor = self.out(gathered.transpose(1, 2).flatten(2))  # (B, T, W)
        return result


class Block(nn.Module):
    """Attention, then a small network on each token alone. Both add to their input (chapter 4)."""

    def __init__(self, config: GPTConfig) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(config.width, bias=config.bias)
        self.attention = Attention(config)
        self.norm2 = nn.LayerNorm(config.width, bias=config.bias)
        self.widen = nn.Linear(config.width, 4 * config.width, config.bias)
        self.gelu = nn.GELU("none" if config.exact_gelu else "tanh")
        self.narrow = nn.Linear(4 * config.width, config.width, config.bias)

    def forward(self, x: Tensor, may_see: Tensor | None) -> Tensor:
        x = x + self.attention(self.norm1(x), may_see)
        result: Tensor = x + self.narrow(self.gelu(self.widen(self.norm2(x))))
        return result


class GPT(nn.Module):
    def __init__(self, config: GPTConfig) -> None:
        super().__init__()
        self.config = config
        self.token_table = _table(config.vocab_size, config.width)
        self.position_table = _table(config.context, config.width)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.final_norm = nn.LayerNorm(config.width, bias=config.bias)
        self.own_head = None if config.tied else _table(config.vocab_size, config.width)

    @property
    def head(self) -> Tensor:
        """A row for each token. The more a vector resembles it, the likelier that token is next."""
        return self.token_table if self.own_head is None else self.own_head

    def hidden(self, inputs: Tensor, position_ids: Tensor | None = None) -> Tensor:
        """Turns IDs (B, T) into vectors (B, T, W). Packed rows need their `position_ids`."""
        may_see = None
        if position_ids is None:
            position_ids = torch.arange(inputs.shape[1], device=inputs.device)
        else:
            may_see = within_documents(position_ids)
        x = functional.embedding(inputs, self.token_table)  # each ID picks its row (section 2.7)
        x = x + functional.embedding(position_ids, self.position_table)  # section 2.8
        for block in self.blocks:
            x = block(x, may_see)
        result: Tensor = self.final_norm(x)
        return result

    def forward(self, inputs: Tensor, position_ids: Tensor | None = None) -> Tensor:
        """Returns the logits (B, T, vocab_size): at each place, a score for every next token."""
        return self.hidden(inputs, position_ids) @ self.head.T


def within_documents(position_ids: Tensor) -> Tensor:
    """Returns who may see whom (B, 1, T, T): a token sees back to the start of its document."""
    document = (position_ids == 0).cumsum(dim=1)
    return (document[:, :, None] == document[:, None, :]).tril()[:, None]


def _table(rows: int, width: int) -> nn.Parameter:
    """Small random numbers, so that an untrained model finds all tokens about equally likely."""
    table = torch.empty(rows, width)
    return nn.Parameter(table if table.is_meta else table.normal_(std=0.02))  # meta: to be loaded
