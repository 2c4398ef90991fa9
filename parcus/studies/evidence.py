"""The descriptions and unlabelled texts that a run gives parcus-plus: sound, or misleading."""

from typing import Literal

from parcus._utils.files import digest, shuffled
from parcus.data.example import Example, in_words
from parcus.data.registry import DATASETS
from parcus.experiments.trial import Trial

POOL = 5000  # unlabelled texts, at most

Names = Literal["none", "given", "meaningless", "swapped"]
Unlabelled = Literal["none", "given", "off-topic", "skewed"]


def descriptions(trial: Trial, kind: Names) -> list[Example]:
    benchmark = trial.benchmark
    given = benchmark.descriptions() if benchmark.descriptions else benchmark.classes
    names = list(map(in_words, given))
    if kind == "meaningless":
        names = [digest(trial.seed, name)[:8] for name in names]
    elif kind == "swapped":  # so that no class keeps its own
        step = 1 + trial.seed % (len(names) - 1)
        names = names[step:] + names[:step]
    return list(map(Example, names))


def unlabelled(trial: Trial, kind: Unlabelled) -> list[Example]:
    """From the training file, without the split's own texts. Never a test text."""
    source = trial.benchmark
    if kind == "off-topic":
        source = DATASETS["tweets" if source is DATASETS["banking77"] else "banking77"]
    everything, used = source.load().train, {example.text for example in trial.parts.train}
    pool = [everything[i] for i in shuffled(len(everything), "unlabelled")[:POOL]]
    pool = [example for example in pool if example.text not in used]
    if kind == "skewed":
        common = trial.split % trial.classes
        most = [example for example in pool if example.label == common]
        pool = most + [example for example in pool if example.label != common][: len(most) // 9]
    return [Example(example.text) for example in pool]
