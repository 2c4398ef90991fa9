"""The three ablations of PARCUS that change more than a setting."""

from functools import lru_cache
from typing import Any, Self

import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from parcus.models.base import project
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts


class AveragedParcus(Parcus):
    """One token, the text's mean. Its r is the share of tokens that are highlighted."""

    def condense(self, texts: Texts) -> Texts:
        return texts.averaged()


class BilinearParcus(Parcus):
    """tanh(xᵀ W_b p) in place of the cosine, with W_b a `torch.nn.Linear` over the dimension.

    Without that division, Adam's first step saturates the tanh, and the result is random.
    """

    def __init__(self, dimensions: int, classes: int, **settings: Any) -> None:
        super().__init__(dimensions, classes, **settings)
        self.bilinear = nn.Linear(dimensions, dimensions, bias=False)

    def similarity(self, x: Tensor) -> Tensor:
        mapped = project(self.prototypes, self.bilinear.weight) / x.shape[1]
        return torch.tanh(project(x, mapped.contiguous()))  # or `project` is many small products


class KMeansParcus(Parcus):
    """Prototypes fixed at the k-means centroids of the training tokens. Only W learns."""

    @classmethod
    def for_data(cls, train: Texts, classes: int, **settings: Any) -> Self:
        model = super().for_data(train, classes, **settings)
        centroids = _centroids(train, len(model.prototypes))
        del model.prototypes
        model.register_buffer("prototypes", centroids.clone())
        model.structure = (*model.kinds, str(model.a))  # `condense` depends on a
        return model

    def condense(self, texts: Texts) -> Texts:
        """Two tokens per text: its plain tokens' summed features, and its highlighted ones'."""
        sums: list[Tensor] = []
        for _, block in texts.blocks(4096):
            features, r = self.features(block.vectors), block.highlighted[:, None]
            sums += torch.stack([block.sum(features * (1 - r)), block.sum(features * r)], dim=1)
        return Texts.pack(sums, [torch.tensor([0, 1], device=texts.rows.device)] * len(sums))

    def token_logits(self, x: Tensor) -> Tensor:
        return self.linear(x)


@lru_cache(maxsize=2)
def _centroids(train: Texts, count: int) -> Tensor:
    vectors = train.table[train.rows].float().cpu()
    k_means = KMeans(count, n_init=1, max_iter=50, random_state=0, copy_x=False)
    return torch.from_numpy(k_means.fit(vectors[vectors.any(1)].numpy()).cluster_centers_)
