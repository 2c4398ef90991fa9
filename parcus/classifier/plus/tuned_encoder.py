"""An encoder with a second, fine-tuned copy of its top layers. The original is never changed."""

from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from parcus.encoding.encoder import Encoder

# At most this many layers are tuned, and at most a third of all, so that predicting stays quick.
MOST_LAYERS = 4


class TopLayers(nn.Module):
    """A copy of a network's top layers, which takes the output of the layer below them."""

    def __init__(self, network: Any, changes: dict[str, Tensor] | None = None) -> None:
        super().__init__()
        lists = (x for x in network.modules() if isinstance(x, nn.ModuleList))
        layers = next(x for x in lists if len(x) == network.config.num_hidden_layers)
        self.count = max(1, min(MOST_LAYERS, len(layers) // 3))
        # The rest of the network is copied too, because it knows how to call its layers.
        replacements = {
            id(layers): deepcopy(layers[-self.count :]),
            id(network.embeddings): _Unchanged(),
        }
        self.network = deepcopy(network, replacements)
        self.network.pooler = None
        self.requires_grad_(False)
        if changes is not None:
            for name, weight in self.named_parameters():
                weight.add_(changes[name].to(weight.device))

    def forward(self, states: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.network(inputs_embeds=states, attention_mask=mask).last_hidden_state

    def input_in(self, output: Any) -> Tensor:
        """The input of these layers, taken from the whole network's hidden states."""
        return output.hidden_states[-self.count - 1]


class _Unchanged(nn.Module):
    """Stands in for the embeddings. Networks differ in how they pass it the states."""

    def forward(self, *arguments: object, **keywords: object) -> Tensor:
        given = (*arguments, *keywords.values())
        return next(x for x in given if isinstance(x, Tensor) and x.dim() == 3)


@torch.no_grad()
def top_layers(encoder: Encoder) -> TopLayers | None:
    """Returns None if the top layers can't run on their own. In BERT-like networks they can."""
    ids = torch.tensor([[*encoder.prefix, 1, 2, *encoder.suffix]], device=encoder.device)
    try:
        top = TopLayers(encoder.model)
        output = encoder.model(input_ids=ids, output_hidden_states=True)
        states = top(top.input_in(output), torch.ones_like(ids))
        return top if torch.allclose(states, output.last_hidden_state, atol=1e-3) else None
    except (AttributeError, IndexError, RuntimeError, StopIteration, TypeError, ValueError):
        return None


@dataclass(frozen=True, eq=False)
class LayerChanges:
    """What fine-tuning added to each weight of the top layers, in float16."""

    by_name: dict[str, Tensor]


class _TwoBranches(nn.Module):
    def __init__(self, frozen: Any, tuned: TopLayers) -> None:
        super().__init__()
        self.frozen, self.tuned, self.config = frozen, tuned, frozen.config

    def get_input_embeddings(self) -> nn.Module:
        return self.frozen.get_input_embeddings()

    def forward(self, ids: Tensor) -> tuple[Any, Tensor]:
        output = self.frozen(input_ids=ids, output_hidden_states=True)
        return output, self.tuned(self.tuned.input_in(output))


class TunedEncoder(Encoder):
    """A token's vector is its frozen vector, followed by its tuned one."""

    def __init__(self, frozen: Encoder, changes: LayerChanges) -> None:
        vars(self).update(vars(frozen))
        self.model = _TwoBranches(frozen.model, TopLayers(frozen.model, changes.by_name))
        self.dimensions = 2 * frozen.dimensions

    def states(self, ids: Tensor) -> Tensor:
        output, tuned = self.model(ids)
        return torch.cat([self.states_in(output), tuned], dim=-1)


tuned_encoder = lru_cache(maxsize=2)(TunedEncoder)  # so that each prediction needn't copy layers
