"""A made-up tokenizer and network, which show in a moment what the code around them computes.

Stored rows and vectors are compared by what these give, so they must never change.
"""

from string import ascii_lowercase
from types import SimpleNamespace

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor, nn

from parcus.encoding.encoder import Encoder, Layers

WORDS = (
    *("the", "a", "of", "and", "was", "saw", "met", "with", "at", "in", "town", "river"),
    *("dull", "cold", "rival", "wife", "warm", "knot", "plain", "usual", "fair"),
)
_PIECES = ["[UNK]", "[CLS]", "[SEP]", ".", ",", ";", *WORDS, *ascii_lowercase[1:]]
_PIECES += [f"##{letter}" for letter in ascii_lowercase]
_DIMENSIONS, _POSITIONS, _LAYERS = 16, 1024, 3


class ToyTokenizer:
    unk_token_id = 0

    def __init__(self) -> None:
        vocabulary = {piece: place for place, piece in enumerate(_PIECES)}
        self.backend_tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
        self.backend_tokenizer.normalizer = normalizers.Lowercase()
        self.backend_tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self.backend_tokenizer.post_processor = processors.BertProcessing(
            ("[SEP]", 2), ("[CLS]", 1)
        )

    def __call__(
        self, text: str, pair: str | None = None, *, truncation: bool, max_length: int
    ) -> dict[str, list[int]]:
        ids = self.backend_tokenizer.encode(text, pair).ids
        return {"input_ids": ids[:max_length] if truncation else ids}


class ToyNetwork(nn.Module):
    """Works in float64, so that every processor rounds its output alike."""

    def __init__(self) -> None:
        super().__init__()
        self.config = SimpleNamespace(
            hidden_size=_DIMENSIONS, max_position_embeddings=_POSITIONS, num_hidden_layers=_LAYERS
        )
        self.embeddings = _ToyEmbeddings()
        self.layers = nn.ModuleList([_ToyLayer()] * _LAYERS)

    def forward(
        self,
        input_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **_options: object,
    ) -> SimpleNamespace:
        states = [self.embeddings(input_ids, inputs_embeds).double()]
        for layer in self.layers:
            states.append(layer(states[-1]))
        hidden = [state.float() for state in states]
        return SimpleNamespace(hidden_states=hidden, last_hidden_state=hidden[-1])


class _ToyEmbeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Parameter(_scattered(len(_PIECES), 1))
        self.positions = nn.Parameter(_scattered(_POSITIONS, 2) / 8)

    def forward(self, ids: Tensor, _states: None) -> Tensor:
        return self.words[ids] + self.positions[: ids.shape[1]]


class _ToyLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mixer = nn.Parameter(_scattered(_DIMENSIONS, 3) / 4)

    def forward(self, states: Tensor) -> Tensor:
        context = states.mean(1, keepdim=True)
        return states + ((states + context) @ self.mixer).tanh() / 2


def load_toy() -> tuple[ToyTokenizer, ToyNetwork]:
    return ToyTokenizer(), ToyNetwork()


def toy_encoder(layers: Layers, prose: bool) -> Encoder:
    return Encoder("toy", layers, "cpu", load_toy(), prose, "a " if prose else "", "mean")


def _scattered(rows: int, salt: int) -> Tensor:
    """Numbers from -1 to 1 that look random, and don't depend on a generator's version."""
    places = torch.arange(rows * _DIMENSIONS).view(rows, _DIMENSIONS) + 1000 * salt
    return ((places**3 * 7919 + places) % 10007).double() / 5003 - 1
