"""Three sets of customers' requests, with many classes and no highlights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import pandas as pd

from parcus._utils.files import shuffled
from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example
from parcus.studies.datasets.sources import fetch

BANKING_VALIDATION = 1500  # texts that we set aside from the training file
FIRST_TEST_FOLD, FOLDS = 6, 20  # NLU++'s earlier folds serve for development


def _json(name: str) -> Any:
    return json.loads(fetch(name).read_bytes())


def _numbered(rows: Sequence[Sequence[str]], names: Sequence[str]) -> list[Example]:
    numbers = {name: number for number, name in enumerate(names)}
    return [Example(text, numbers[name]) for text, name in rows]


@cache
def _banking_rows(part: str) -> list[list[str]]:
    return pd.read_csv(fetch(f"banking77/{part}.csv")).to_numpy().tolist()


def _banking_names() -> list[str]:
    return sorted({name for _, name in _banking_rows("train")})


@cache
def _banking() -> Parts:
    train, test = (_numbered(_banking_rows(part), _banking_names()) for part in ("train", "test"))
    mixed = [train[i] for i in shuffled(len(train), "banking77")]
    return Parts(mixed[BANKING_VALIDATION:], mixed[:BANKING_VALIDATION], test)


@cache
def _clinc_file() -> dict[str, list[list[str]]]:
    return _json("clinc150/data_full.json")


def _clinc_names() -> list[str]:
    return sorted({name for _, name in _clinc_file()["train"]})


@cache
def _clinc() -> Parts:
    train, validation, test = (
        _numbered(_clinc_file()[part], _clinc_names()) for part in ("train", "val", "test")
    )
    return Parts(train, [validation[i] for i in shuffled(len(validation), "clinc150")], test)


def _clinc_out_of_scope(part: str) -> list[Example]:
    names = ("oos_test",) if part == "test" else ("oos_train", "oos_val")
    return [Example(text) for name in names for text, _ in _clinc_file()[name]]


@cache
def _intents(domain: str) -> dict[str, str]:
    intents = _json("nlupp/ontology.json")["intents"]
    in_domain = {name: x for name, x in intents.items() if {domain, "general"} & set(x["domain"])}
    return {name: intent["description"] for name, intent in in_domain.items()}


@cache
def _fold(domain: str, number: int) -> list[Example]:
    names = list(_intents(domain))
    return [
        Example(row["text"], tuple(sorted({names.index(name) for name in row.get("intents", ())})))
        for row in _json(f"nlupp/{domain}/fold{number}.json")
    ]


def _folds(domain: str, numbers: Sequence[int]) -> list[Example]:
    return [example for number in numbers for example in _fold(domain, number)]


@cache
def _nlupp(domain: str) -> Parts:
    early, late = range(FIRST_TEST_FOLD), range(FIRST_TEST_FOLD, FOLDS)
    return Parts(_folds(domain, late), _folds(domain, early), ())


@dataclass(frozen=True)
class Folded(Benchmark):
    """A size counts folds. Each split trains on the next ones, and is tested on all the others."""

    domain: str = ""

    def draw(self, size: int, split: int, seed: int) -> Parts:
        late = range(FIRST_TEST_FOLD, FOLDS)
        training = late[size * split : size * (split + 1)]
        if len(training) < size:
            raise ValueError(f"{self.title} has only {len(late) // size} splits of {size} folds.")
        rest = [number for number in late if number not in training]
        return Parts(
            _folds(self.domain, training), self.load().validation, _folds(self.domain, rest)
        )


def _nlupp_benchmark(domain: str, classes: int) -> Folded:
    return Folded(
        f"NLU++ {domain}",
        _unnamed(classes),
        "micro-f1",
        (2,),
        partial(_nlupp, domain),
        descriptions=lambda: list(_intents(domain).values()),
        domain=domain,
    )


def _unnamed(classes: int) -> tuple[str, ...]:
    """The names come with the download, as `descriptions`."""
    return tuple(f"intent {number}" for number in range(classes))


BANKING77 = Benchmark(
    "Banking77", _unnamed(77), "accuracy", (385, 770), _banking, descriptions=_banking_names
)
CLINC150 = Benchmark(
    "CLINC150",
    _unnamed(150),
    "accuracy",
    (750, 1500),
    _clinc,
    descriptions=_clinc_names,
    out_of_scope=_clinc_out_of_scope,
)
NLUPP_BANKING, NLUPP_HOTELS = _nlupp_benchmark("banking", 48), _nlupp_benchmark("hotels", 40)
