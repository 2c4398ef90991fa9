import math

import torch
from torch.nn import functional as F
from torch.testing import assert_close

from parcus.models.baselines import Dan, Linear, Mlp, Nbow, Nbow2, TfIdfSum
from parcus.models.cnn import Cnn
from parcus.models.texts import Texts

VECTORS = torch.randn(9, 4, generator=torch.Generator().manual_seed(0)).split([5, 1, 3])
IDS = torch.tensor([0, 1, 1, 2, 3, 0, 0, 2, 4]).split([5, 1, 3])
TEXTS = Texts.pack(VECTORS, [ids == 2 for ids in IDS], IDS)


def check(model, definition):
    """The model on all texts at once, against its definition on one text at a time."""
    expected = torch.stack([definition(model, *text) for text in zip(VECTORS, IDS, strict=True)])
    assert_close(model(model.condense(TEXTS)), expected)


def test_bags_of_embeddings():
    check(Linear(4, 2), lambda m, x, _: m.linear(x).sum(0))
    check(Nbow(4, 2), lambda m, x, _: m.linear(x.mean(0)))
    check(Nbow2(4, 2), lambda m, x, _: m.linear((m.importance(x) * x).mean(0)))
    check(Dan(4, 2, 3, 0.5).eval(), lambda m, x, _: m.layers(x.mean(0)))
    idf = torch.tensor([1 + math.log(4 / (1 + texts)) for texts in (3, 1, 2, 1, 1)])
    check(TfIdfSum.for_data(TEXTS, 2), lambda m, x, ids: m.linear(idf[ids] @ x / len(x)))


def test_the_mlp_boosts_in_training_only():
    model = Mlp(4, 2, hidden=3, boost=5)
    check(model.train(), lambda m, x, ids: (1.0 + 4 * (ids == 2)) @ m.linear(m.hidden(x).relu()))
    check(model.eval(), lambda m, x, _: m.linear(m.hidden(x).relu()).sum(0))


def test_the_cnn_equals_torchs_convolutions():
    def convolve(layer, x):
        kernel = layer.linear.weight.view(-1, layer.width, len(x)).transpose(1, 2)
        return F.conv1d(F.pad(x, (0, layer.width - 1)), kernel, layer.linear.bias).relu()

    for pooling, pool, reduce in (("max", F.max_pool1d, "amax"), ("mean", F.avg_pool1d, "mean")):

        def definition(model, x, _, pool=pool, reduce=reduce):
            h = torch.cat([convolve(layer, x.T) for layer in model.first])
            h = convolve(model.further[0], pool(h, 2, ceil_mode=True))
            return model.linear(getattr(h, reduce)(1))

        check(Cnn(4, 2, filters=2, pooling=pooling, layers=2), definition)
