"""The bag-of-embeddings baselines."""

from dataclasses import replace
from typing import Any, Self, cast

import torch
from torch import Tensor, nn

from parcus.models.base import TextModel, project
from parcus.models.texts import Texts


class Nbow(TextModel):
    """The mean of the tokens, then a linear layer."""

    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(dimensions, classes)

    def condense(self, texts: Texts) -> Texts:
        return texts.averaged()

    def forward(self, texts: Texts) -> Tensor:
        return self.linear(texts.sum(texts.vectors))


class Linear(Nbow):
    """A linear layer on each token, summed: W Σx + T b. The condensed token is [Σx, T]."""

    def condense(self, texts: Texts) -> Texts:
        sums = texts.pooled(torch.ones_like(texts.highlighted))
        return replace(sums, table=torch.cat([sums.table, texts.lengths[:, None]], dim=1))

    def forward(self, texts: Texts) -> Tensor:
        return texts.vectors @ torch.cat([self.linear.weight.T, self.linear.bias[None]])


class TfIdfSum(Nbow):
    """The sum of the tokens weighted by tf-idf, where tf is a token's share of its text."""

    idf: Tensor

    @classmethod
    def for_data(cls, train: Texts, classes: int, **settings: Any) -> Self:
        model = super().for_data(train, classes, **settings)
        size = int(train.ids.max()) + 2  # the last place stands for all higher, unseen ids
        texts_with = torch.bincount(
            (train.text_index * size + train.ids).unique() % size, minlength=size
        )
        model.register_buffer("idf", 1 + torch.log((1 + len(train)) / (1 + texts_with)))
        return model

    def condense(self, texts: Texts) -> Texts:
        idf = self.idf[texts.ids.clamp(max=len(self.idf) - 1)]
        return texts.pooled(idf / texts.lengths[texts.text_index])


class Nbow2(TextModel):
    """Tokens scaled by their dot product with a learned vector, averaged, then a linear layer."""

    def __init__(self, dimensions: int, classes: int) -> None:
        super().__init__()
        self.importance = nn.Linear(dimensions, 1, bias=False)
        nn.init.uniform_(self.importance.weight)  # as in the released code
        self.linear = nn.Linear(dimensions, classes)

    def forward(self, texts: Texts) -> Tensor:
        # Projecting first gives the same logits without a scaled copy of every token.
        z = project(texts.vectors, torch.cat([self.importance.weight, self.linear.weight]))
        return texts.mean(z[:, :1] * z[:, 1:]) + self.linear.bias


class Mlp(TextModel):
    """One ReLU layer on each token, logits summed. With `boost` it follows Eq. 8."""

    boost: Tensor

    def __init__(self, dimensions: int, classes: int, hidden: int, boost: float = 1.0) -> None:
        super().__init__()
        self.hidden = nn.Linear(dimensions, hidden)
        self.linear = nn.Linear(hidden, classes)
        self.register_buffer("boost", torch.tensor(float(boost)))

    def forward(self, texts: Texts) -> Tensor:
        hidden = (project(texts.vectors, self.hidden.weight) + self.hidden.bias).relu()
        y = project(hidden, self.linear.weight) + self.linear.bias
        if self.training:
            y = y * self.boost ** texts.highlighted[:, None]
        return texts.sum(y)


class Dan(TextModel):
    """The deep averaging network: token dropout, the mean, two ReLU layers, a linear layer."""

    pads = True

    def __init__(self, dimensions: int, classes: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.dropout = self.structure = dropout
        self.layers = nn.Sequential(
            nn.Linear(dimensions, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, classes),
        )

    def condense(self, texts: Texts) -> Texts:
        return texts if self.dropout and self.training else texts.averaged()

    def perturb(self, batch: Texts, generator: torch.Generator) -> Texts:
        if not self.dropout:
            return batch
        kept = torch.rand(len(batch.rows), generator=generator) >= self.dropout
        return batch.keep(kept.to(batch.rows.device)).averaged()

    def forward(self, texts: Texts) -> Tensor:
        first, rest = cast(nn.Linear, self.layers[0]), self.layers[1:]
        return rest(project(texts.mean(texts.vectors), first.weight) + first.bias)
