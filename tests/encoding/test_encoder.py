import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from parcus.encoding.cache import VectorCache
from parcus.encoding.encoder import Encoder, load_encoder

TEXT = "The soup was cold.\n🙂 We left, unfed!"


def words(tokens, which):
    return [tokens.text[a:b] for a, b in tokens.offsets[which]]


def test_a_vector_is_the_mean_of_the_layers_on_its_line_alone(tiny):
    tokenizer, model = AutoTokenizer.from_pretrained(tiny), AutoModel.from_pretrained(tiny)
    lines = [tokenizer(line, return_tensors="pt") for line in TEXT.split("\n")]
    states = [torch.cat(model(**x, output_hidden_states=True).hidden_states[1:]) for x in lines]
    states = torch.cat([own[:, 1:-1] for own in states], dim=1).detach()
    for layers, expected in (("mean", states.mean(0)), ("last", states[-1])):
        [tokens] = Encoder(tiny, layers).encode([TEXT])
        np.testing.assert_allclose(tokens.vectors, expected, atol=3e-3)


@pytest.mark.parametrize("span", [(13, 17), (14, 15), (12, 17)])
def test_a_span_marks_its_word_and_no_neighbour(tiny, span):
    [tokens] = load_encoder(tiny).encode([TEXT])
    assert words(tokens, tokens.marked([span])) == ["cold"]


def test_a_long_line_loses_nothing(tiny):
    [tokens] = load_encoder(tiny).encode(["soup " * 1000 + "cold"])
    assert len(tokens.vectors) == 1001 and words(tokens, [-1]) == ["cold"]


def test_a_missing_encoder_is_named(tmp_path):
    with pytest.raises(OSError, match="Could not load the encoder"):
        Encoder(str(tmp_path))


def test_the_cache_encodes_only_what_is_missing_or_damaged(tiny, own_cache, monkeypatch):
    cache, asked = VectorCache(encoder := Encoder(tiny)), []
    texts = ["a b", "cut", "flipped", "swapped", ""]
    expected = cache.encode(texts)
    cache.path("cut").write_bytes(cache.path("cut").read_bytes()[:50])
    cache.path("flipped").write_bytes(cache.path("flipped").read_bytes()[:-1] + b"\x55")
    cache.path("swapped").write_bytes(cache.path("a b").read_bytes())
    monkeypatch.setattr(encoder, "encode", lambda x: asked.extend(x) or Encoder.encode(encoder, x))
    found = cache.encode([*texts, "a b ", "a b "])
    assert asked == ["cut", "flipped", "swapped", "a b "]
    assert all(np.array_equal(a.vectors, b.vectors) for a, b in zip(expected, found, strict=False))


def test_the_cache_follows_new_weights_and_settings(make_encoder, tmp_path, own_cache):
    seen = []
    for seed, layers in ((0, "mean"), (0, "last"), (1, "last")):
        folder = make_encoder(tmp_path / "model", seed)
        [cached] = VectorCache(load_encoder(folder, layers)).encode([TEXT])
        assert np.array_equal(cached.vectors, Encoder(folder, layers).encode([TEXT])[0].vectors)
        seen.append(cached.vectors.tobytes())
    assert len(set(seen)) == 3


def test_only_its_owner_can_read_the_cache(tiny, own_cache):
    cache = VectorCache(load_encoder(tiny))
    cache.encode(["my secret"])
    modes = [path.stat().st_mode & 0o777 for path in (cache.folder.parent, cache.path("my secret"))]
    assert modes == [0o700, 0o600]


def test_vectors_too_large_for_float16_keep_their_direction(tiny):
    encoder = Encoder(tiny, "last")
    [usual] = encoder.encode([TEXT])
    encoder.model.encoder.layer[-1].output.LayerNorm.weight.data *= 1e6
    [huge] = encoder.encode([TEXT])
    pair = (torch.tensor(tokens.vectors).float() for tokens in (usual, huge))
    assert torch.cosine_similarity(*pair).min() > 0.999


@pytest.mark.parametrize("name", ["intfloat_e5-base-v2", "E5-base-v2", "multilingual-e5-large"])
def test_e5_gets_its_prompt_in_any_folder(make_encoder, tmp_path, name):
    assert Encoder(make_encoder(tmp_path / name), prose=True).prompt == "query: "
