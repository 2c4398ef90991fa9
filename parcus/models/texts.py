"""Many texts' tokens laid end to end, with no padding: the input of every model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True, eq=False)
class Texts:
    """Selections share the `table`, so nothing is copied until `vectors` is read."""

    table: Tensor
    rows: Tensor  # each token's row in the table
    lengths: Tensor  # each text's number of tokens
    highlighted: Tensor  # each token's r, from 0 to 1
    ids: Tensor  # each token's place in the vocabulary

    @classmethod
    def pack(
        cls,
        vectors: Sequence[Tensor],
        highlighted: Sequence[Tensor] | None = None,
        ids: Sequence[Tensor] | None = None,
    ) -> Self:
        table = vectors[0] if len(vectors) == 1 else torch.cat(list(vectors))  # avoids a copy
        rows = torch.arange(len(table), device=table.device)
        return cls(
            table,
            rows,
            torch.tensor([len(text) for text in vectors], device=table.device),
            (torch.cat(list(highlighted)) if highlighted else torch.zeros_like(rows)).float(),
            (torch.cat(list(ids)) if ids else torch.zeros_like(rows)).long(),
        )

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def dimensions(self) -> int:
        return self.table.shape[1]

    @cached_property
    def vectors(self) -> Tensor:
        return self.table.index_select(0, self.rows).float()

    @cached_property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def text_index(self) -> Tensor:
        """The text that each token belongs to."""
        return torch.repeat_interleave(self.lengths)

    def to(self, device: torch.device | str) -> Self:
        fields = (self.table, self.rows, self.lengths, self.highlighted, self.ids)
        return type(self)(*(field.to(device) for field in fields))

    def select(self, indices: Tensor) -> Self:
        lengths = self.lengths[indices]
        shift = torch.repeat_interleave(self.starts[indices] - lengths.cumsum(0) + lengths, lengths)
        return self._tokens(torch.arange(len(shift), device=shift.device) + shift, lengths)

    def keep(self, kept: Tensor) -> Self:
        """The same texts, with only the tokens where `kept` is true."""
        return self._tokens(kept, torch.bincount(self.text_index[kept], minlength=len(self)))

    def blocks(self, tokens: int) -> Iterator[tuple[slice, Self]]:
        """Consecutive runs of whole texts with about this many tokens, and each run's position."""
        # Very short texts count as 16 tokens, which bounds the matrix in `sum`.
        ends = self.lengths.clamp(min=16).cumsum(0)
        if ends[-1] <= tokens:
            yield slice(0, len(self)), replace(self)
            return
        first = 0
        for count in ((ends - 1) // tokens).unique_consecutive(return_counts=True)[1].tolist():
            indices = torch.arange(first, first + count, device=ends.device)
            yield slice(first, first + count), self.select(indices)
            first += count

    def sum(self, values: Tensor) -> Tensor:
        """Add up one row of values per token into one row per text."""
        # A product, since scattered additions are slow on a CPU and unordered on a GPU.
        membership = (
            self.text_index == torch.arange(len(self), device=self.text_index.device)[:, None]
        )
        return membership.to(values.dtype) @ values

    def mean(self, values: Tensor) -> Tensor:
        return self.sum(values) / self.lengths.clamp(min=1)[:, None]

    def pooled(self, weights: Tensor) -> Self:
        """Each text as one token: its tokens' weighted sum."""
        table = self.table.float()
        if table.device.type == "mps":  # which lacks embedding_bag before torch 2.13
            sums = table.new_zeros(len(self), self.dimensions)
            sums.index_add_(0, self.text_index, table[self.rows] * weights[:, None])
        else:
            sums = F.embedding_bag(
                self.rows, table, self.starts, mode="sum", per_sample_weights=weights
            )
        share = torch.zeros_like(sums[:, 0]).index_add(0, self.text_index, self.highlighted)
        rows = torch.arange(len(self), device=sums.device)
        share = share / self.lengths.clamp(min=1)
        return type(self)(sums, rows, torch.ones_like(rows), share, torch.zeros_like(rows))

    def averaged(self) -> Self:
        """Each text as one token, its mean. A text without tokens stays empty."""
        return self.pooled(1 / self.lengths[self.text_index]).keep(self.lengths > 0)

    def _tokens(self, which: Tensor, lengths: Tensor) -> Self:
        return type(self)(
            self.table, self.rows[which], lengths, self.highlighted[which], self.ids[which]
        )
