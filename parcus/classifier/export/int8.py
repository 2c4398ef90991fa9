"""Layers that export with 8-bit weights. They exist for the ONNX graph, and don't run in torch."""

from copy import deepcopy

import torch
from torch import Tensor, nn

# AVX2 without VNNI adds two products in 16 bits. With weights up to this, they never overflow.
LARGEST_WEIGHT = 64
MIDDLE = 128  # the unsigned byte that stands for zero


class Int8Linear(nn.Module):
    """Each token is scaled alone, so that no text's result depends on its batch."""

    weight: Tensor
    scales: Tensor

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, scales = _rounded(layer.weight, LARGEST_WEIGHT)
        self.register_buffer("weight", weight.T.contiguous())
        self.register_buffer("scales", scales[:, 0])
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        symbolic = torch.onnx.ops.symbolic
        one, middle = torch.tensor(1.0), torch.tensor(MIDDLE, dtype=torch.uint8)
        step = x.abs().amax(-1, keepdim=True).clamp(min=1e-9) / (MIDDLE - 1)
        scaled = (x * (1 / step), one, middle)
        rounded = symbolic("QuantizeLinear", scaled, dtype=torch.uint8, shape=x.shape)
        product = symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (rounded, self.weight, one, self.scales, middle),
            dtype=x.dtype,
            shape=(*x.shape[:-1], len(self.scales)),
            version=1,
        )
        return product * step if self.bias is None else product * step + self.bias


class Int8Embedding(nn.Module):
    weight: Tensor
    scales: Tensor

    def __init__(self, layer: nn.Embedding) -> None:
        super().__init__()
        weight, scales = _rounded(layer.weight, MIDDLE - 1)
        self.register_buffer("weight", weight)
        self.register_buffer("scales", scales)

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids].float() * self.scales[ids]


def quantised(network: nn.Module) -> nn.Module:
    network = deepcopy(network)
    words = network.get_input_embeddings()  # type: ignore[operator]
    for name, layer in list(network.named_modules()):
        if type(layer) is nn.Linear:
            network.set_submodule(name, Int8Linear(layer))
        elif layer is words and type(layer) is nn.Embedding:
            network.set_submodule(name, Int8Embedding(layer))
    return network


def _rounded(weight: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Each row as whole numbers, and its scale."""
    scales = weight.detach().abs().amax(1, keepdim=True).clamp(min=1e-12) / largest
    return (weight.detach() / scales).round().to(torch.int8), scales
