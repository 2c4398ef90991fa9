"""The benchmarks with realistic sampling: classes of unequal size, and labels drawn at random."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from parcus._utils.files import shuffled
from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example
from parcus.data.spouse import SPOUSE
from parcus.studies.datasets.intents import BANKING77, CLINC150
from parcus.studies.datasets.social import HATEXPLAIN, TWEETS

POOL = 1500  # texts at most, of which a split labels some
SIZES = (10, 30, 100, 300)


@dataclass(frozen=True)
class Unequal(Benchmark):
    def draw(self, size: int, split: int, seed: int) -> Parts:
        parts = self.load()
        drawn = shuffled(len(parts.train), seed, split)[:size]
        return replace(parts, train=[parts.train[index] for index in drawn])


def weights_as_in_pool(examples: Sequence[Example], pool: Sequence[Example]) -> list[float]:
    """Weights under which the examples' classes have the pool's shares. No text is thrown away."""
    wanted, present = (Counter(example.label for example in x) for x in (pool, examples))
    return [wanted[example.label] / present[example.label] for example in examples]


def _unequal(source: Benchmark, shares: Sequence[float] = ()) -> Unequal:
    """Without `shares`, the natural ones. Otherwise that many classes, the most numerous first."""

    @cache
    def kept_classes() -> list[int]:
        sizes = Counter(example.label for example in source.load().train)
        mixed = shuffled(len(source.classes), source.title)
        return sorted(mixed, key=lambda label: -sizes[label])[: len(shares)] if shares else mixed

    def relabelled(examples: Sequence[Example]) -> list[Example]:
        """Without highlights, which the peers can't use."""
        numbers = {label: number for number, label in enumerate(kept_classes())}
        return [Example(x.text, numbers[x.label]) for x in examples if x.label in numbers]

    @cache
    def load() -> Parts:
        parts = source.load()
        distinct = list({example.text: example for example in relabelled(parts.train)}.values())
        pool = [distinct[index] for index in shuffled(len(distinct), "pool")]
        if shares:
            by_class = [[x for x in pool if x.label == label] for label in range(len(shares))]
            pairs = list(zip(by_class, shares, strict=True))
            unit = min(POOL / sum(shares), *(len(texts) / share for texts, share in pairs))
            pool = [x for texts, share in pairs for x in texts[: round(unit * share)]]
        return Parts(pool[:POOL], relabelled(parts.validation), relabelled(parts.test))

    def names() -> list[str]:
        everything = source.descriptions() if source.descriptions else source.classes
        return [everything[label] for label in kept_classes()]

    title = f"{source.title}, {'made-up' if shares else 'natural'} shares"
    classes = tuple(f"class {number}" for number in range(len(shares or source.classes)))
    return Unequal(title, classes, "accuracy", SIZES, load, descriptions=names)


UNEQUAL = {
    "tweets-natural": _unequal(TWEETS),
    "hatexplain-natural": _unequal(HATEXPLAIN),
    "spouse-natural": _unequal(SPOUSE),
    "tweets-unequal": _unequal(TWEETS, (80, 15, 5)),
    "hatexplain-unequal": _unequal(HATEXPLAIN, (80, 15, 5)),
    "banking77-unequal": _unequal(BANKING77, [0.6**rank for rank in range(8)]),  # 41% to 1%
    "clinc150-unequal": _unequal(CLINC150, [1 / rank for rank in range(1, 21)]),  # 28% to 1%
}
