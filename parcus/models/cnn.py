"""A convolutional text classifier."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parcus.models.base import TextModel, project
from parcus.models.texts import Texts


class Convolution(nn.Module):
    """A linear layer on each window of `width` tokens. Windows are zero past a text's end."""

    def __init__(self, inputs: int, filters: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.linear = nn.Linear(width * inputs, filters)

    @property
    def taps(self) -> Tensor:
        """A row for each filter and each place in its window."""
        return self.linear.weight.unflatten(1, (self.width, -1)).flatten(0, 1)

    def forward(self, x: Tensor, text_index: Tensor) -> Tensor:
        return self.add_up(project(x, self.taps), text_index)

    def add_up(self, z: Tensor, text_index: Tensor) -> Tensor:
        """Projecting each token once on the taps, then shifting, avoids a copy of every window."""
        z = z.unflatten(1, (-1, self.width))
        y: Tensor = self.linear.bias
        for j in range(self.width):
            inside = F.pad(text_index, (0, j), value=-1)[j:] == text_index
            y = y + F.pad(z[..., j], (0, 0, 0, j))[j:] * inside[:, None]
        return y


class Cnn(TextModel):
    """Filters of several widths, then global `pooling` ("max" or "mean") and a linear layer.

    Each further layer follows a local pooling over `pool_size` neighbours, and has width 3.
    """

    def __init__(
        self,
        dimensions: int,
        classes: int,
        widths: Sequence[int] = (1, 2, 3),
        filters: int = 16,
        pooling: str = "max",
        layers: int = 1,
        pool_size: int = 2,
    ) -> None:
        super().__init__()
        if pooling not in ("max", "mean"):
            raise ValueError(f"pooling must be 'max' or 'mean', not {pooling!r}.")
        self.pooling, self.pool_size = self.structure = pooling, pool_size
        self.widths = [width for width in widths for _ in range(filters)]  # of each filter
        channels = len(self.widths)
        self.first = nn.ModuleList(Convolution(dimensions, filters, width) for width in widths)
        self.further = nn.ModuleList(Convolution(channels, channels, 3) for _ in range(layers - 1))
        self.linear = nn.Linear(channels, classes)

    def activations(self, texts: Texts) -> Tensor:
        """Each first-layer filter's response to the n-gram that starts at each token."""
        first = cast(list[Convolution], list(self.first))
        # One wide product is much quicker than one for each width.
        taps = [conv.taps for conv in first]
        parts = project(texts.vectors, torch.cat(taps)).split([len(tap) for tap in taps], dim=1)
        responses = [conv.add_up(z, texts.text_index) for conv, z in zip(first, parts, strict=True)]
        return torch.cat(responses, dim=1).relu()

    def forward(self, texts: Texts) -> Tensor:
        h, lengths = self.activations(texts), texts.lengths
        for conv in self.further:
            h, lengths = self._pool_locally(h, lengths)
            h = conv(h, torch.repeat_interleave(lengths)).relu()
        return self.linear(self._pool(h, lengths))

    def _pool_locally(self, h: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        counts = (lengths + self.pool_size - 1) // self.pool_size
        text_index = torch.repeat_interleave(counts)
        places = (
            torch.arange(len(text_index), device=h.device) - (counts.cumsum(0) - counts)[text_index]
        )
        sizes = (lengths[text_index] - places * self.pool_size).clamp(max=self.pool_size)
        return self._pool(h, sizes), counts

    def _pool(self, h: Tensor, sizes: Tensor) -> Tensor:
        """Pool consecutive runs of rows. Padding with zeros is harmless after a ReLU."""
        places = torch.arange(max([1, *sizes.tolist()]), device=h.device)
        rows = (sizes.cumsum(0) - sizes)[:, None] + places
        rows = rows.where(places < sizes[:, None], len(h))
        runs = F.pad(h, (0, 0, 0, 1)).index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return runs.amax(1) if self.pooling == "max" else runs.sum(1) / sizes.clamp(min=1)[:, None]
