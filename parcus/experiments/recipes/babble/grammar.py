"""From an explanation's terminals to every logical form that it may mean."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice, product
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput
from lark.lexer import Lexer

from parcus.data.explanations import CrowdExplanation
from parcus.experiments.recipes.babble.forms import Form, form
from parcus.experiments.recipes.babble.lexicon import Terminal, terminals

MOST_SKIPPED = 2  # of the words that the lexicon knows
MOST_READINGS = 50

GRAMMAR = """
?start: clause
    | start _AND clause                              -> both
    | start _OR clause                               -> either

?clause: phrases [NOT] place                         -> occurs
    | _SENTENCE [NOT] _CONTAINS phrases              -> in_sentence
    | people [NOT] [ADJACENT] PASSIVE phrases        -> flanked
    | amount phrases place                           -> some_occur
    | [amount | NONE] KIND place                     -> counted
    | people amount UNIT _APART?                     -> apart
    | people amount UNIT _APART? _BOTH               -> apart
    | amount UNIT _BETWEEN people                    -> gap
    | PERSON amount UNIT _APART? PERSON              -> away
    | people _CONTAINS amount UNIT                   -> long
    | people amount UNIT _LONG                       -> long
    | people [NOT] _IN? CASE                         -> cased
    | values [NOT] RELATION value                    -> related
    | values [NOT] _CONTAINS value                   -> containing
    | people [NOT] phrase                            -> called
    | value _AND value [NOT] RELATION                -> mutual

phrases: [NONE | ANY | ALL] phrase_list
?phrase_list: phrase+ _AND phrase                    -> each
    | phrase+ _OR phrase                             -> one_of
    | phrase_list _OR phrase                         -> or_one_more
    | phrase+                                        -> each
phrase: PHRASE

?place: _SENTENCE? region _SENTENCE?
    | _SENTENCE                                      -> sentence
?region: ADJACENT? _BETWEEN people                   -> between
    | _IN people                                     -> in_name
    | [ADJACENT] SIDE people                         -> on_side
    | amount UNIT [SIDE] people                      -> at_distance
    | NEXT_TO people                                 -> next_to

people: PERSON                                       -> each
    | PERSON _AND PERSON                             -> each
    | PERSON _OR PERSON                              -> one_of
    | _BOTH                                          -> the_two
?values: people                                      -> names
    | NTH PERSON                                     -> one_word
?value: PERSON                                       -> name
    | NTH PERSON                                     -> word
    | phrase                                         -> text
amount: [SIGN] NUMBER
"""


class Group(NamedTuple):
    """A condition on a group must hold for "all" of its items, or for "any"."""

    joiner: str
    items: tuple[Any, ...]
    negated: bool = False

    def map(self, condition: Callable[[Any], Form]) -> Form:
        forms = [condition(item) for item in self.items]
        joined = forms[0] if len(forms) == 1 else form(self.joiner, *forms)
        return form("not", joined) if self.negated else joined

    def negate(self, word: Any) -> "Group":
        """ "A and B do not occur" means that neither does."""
        return Group("any", self.items, not self.negated) if word else self


Amount = tuple[str, int]
Place = Callable[[int], Group]  # from a phrase's length in words to the regions to look in


def _search(phrases: Group, place: Place) -> Form:
    def found(phrase: str) -> Form:
        length = len(re.findall(r"\w+", phrase))
        return place(length).map(lambda region: form("has", region, phrase))

    return phrases.map(found)


def _beside(people: Group, sides: Sequence[str], amount: Amount | None, unit: str) -> Place:
    numbers = people.items
    if amount and people.joiner == "all" and len(sides) == 1:  # "right after X and Y": the pair's
        numbers = numbers[-1:] if sides[0] == "right" else numbers[:1]

    def regions(length: int) -> Group:
        reach = _reach(amount, length if unit == "words" else 1)
        each = [[form("beside", side, n, *reach, unit) for side in sides] for n in numbers]
        return Group(people.joiner, tuple(form("joined", *x) if x[1:] else x[0] for x in each))

    return regions


def _reach(amount: Amount | None, length: int) -> tuple[int, int | None]:
    """The stretch in which a phrase lies whose nearest word is that far away."""
    if amount is None:
        return 0, None
    sign, n = amount
    nearest = max(0, {"=": n - 1, "≥": n - 1, ">": n}.get(sign, 0))
    farthest = {"<": n - 1, "≤": n, "=": n}.get(sign)
    return nearest, None if farthest is None else max(0, farthest + length - 1)


def _fixed(*regions: Form, joiner: str = "all") -> Place:
    return lambda _length: Group(joiner, regions)


def _compare(kind: str, region: Form, amount: Amount) -> Form:
    return form("compare", form("count", kind, region), *amount)


def _counted(amount: Any, kind: str, place: Place) -> Form:
    amount = amount if isinstance(amount, tuple) else ("=", 0) if amount else ("≥", 1)
    return place(1).map(lambda region: _compare(kind, region, amount))


def _some_occur(amount: Amount, phrases: Group, place: Place) -> Form:
    each = [_search(Group("all", (phrase,)), place) for phrase in phrases.items]
    return form("compare", form("how_many", *each), *amount)


def _relate(values: Group, negation: Any, relation: str, other: Form) -> Form:
    return values.negate(negation).map(lambda value: form(relation, value, other))


def _names(people: Group) -> Group:
    return people._replace(items=tuple(form("person", number) for number in people.items))


def _quantified(word: Any, phrases: Group) -> Group:
    if word == "NONE":
        return phrases.negate(word)
    return phrases._replace(joiner=word.lower()) if word else phrases


_TOUCHING: Amount = ("≤", 1)
_EITHER_SIDE = ("left", "right")

# What each of the grammar's rules means, given the meanings of its parts.
_MEANINGS: dict[str, Callable[..., Any]] = {
    "both": lambda one, other: form("all", one, other),
    "either": lambda one, other: form("any", one, other),
    "occurs": lambda phrases, no, place: _search(phrases.negate(no), place),
    "in_sentence": lambda no, phrases: _search(phrases.negate(no), _fixed(form("sentence"))),
    "flanked": lambda people, no, adjacent, side, phrases: _search(
        phrases.negate(no), _beside(people, [side], adjacent and _TOUCHING, "words")
    ),
    "some_occur": _some_occur,
    "counted": _counted,
    "apart": lambda _people, amount, unit: _compare(unit, form("between"), amount),
    "gap": lambda amount, unit, _people: _compare(unit, form("between"), amount),
    "away": lambda _one, amount, unit, _other: _compare(unit, form("between"), amount),
    "long": lambda people, amount, unit: _names(people).map(lambda x: _compare(unit, x, amount)),
    "cased": lambda people, no, case: _names(people).negate(no).map(lambda x: form(case, x)),
    "related": _relate,
    "containing": lambda values, no, other: _relate(values, no, "contains", other),
    "called": lambda people, no, name: _relate(_names(people), no, "equals", form("text", name)),
    "mutual": lambda one, other, no, relation: _relate(Group("all", (one,)), no, relation, other),
    "phrases": _quantified,
    "each": lambda *items: Group("all", items),
    "one_of": lambda *items: Group("any", items),
    "or_one_more": lambda group, item: Group("any", (*group.items, item)),
    "the_two": lambda: Group("all", (1, 2)),
    "phrase": lambda phrase: phrase,
    "sentence": lambda: _fixed(form("sentence")),
    "between": lambda *_parts: _fixed(form("between")),
    "in_name": lambda people: _fixed(*_names(people).items, joiner=people.joiner),
    "on_side": lambda close, side, people: _beside(people, [side], close and _TOUCHING, "words"),
    "at_distance": lambda amount, unit, side, people: _beside(
        people, [side] if side else _EITHER_SIDE, amount, unit
    ),
    "next_to": lambda _word, people: _beside(people, _EITHER_SIDE, _TOUCHING, "words"),
    "names": _names,
    "one_word": lambda place, n: Group("all", (form("word", place, form("person", n)),)),
    "name": lambda number: form("person", number),
    "word": lambda place, number: form("word", place, form("person", number)),
    "text": lambda phrase: form("text", phrase),
    "amount": lambda sign, number: (sign or "=", number),
}


def parse(explanation: CrowdExplanation) -> list[Form]:
    """The readings that skip the fewest words."""
    words = terminals(explanation.text, explanation.about)
    for skipped in range(min(MOST_SKIPPED + 1, len(words))):
        shortened = dict.fromkeys(combinations(words, len(words) - skipped))
        readings = [reading for kept in shortened for reading in _readings(kept)]
        if readings:
            return list(dict.fromkeys(readings))
    return []


def _readings(words: Sequence[Terminal]) -> list[Form]:
    try:
        tree = _parser().parse(words)
    except UnexpectedInput:
        return []
    return list(islice(_meanings(tree), MOST_READINGS))


def _meanings(node: Any) -> Iterator[Any]:
    if isinstance(node, Token):
        yield node.type if node.value is None else node.value
    elif not isinstance(node, Tree):  # an optional part that is absent
        yield None
    elif node.data == "_ambig":
        for alternative in node.children:
            yield from _meanings(alternative)
    else:
        for parts in product(*map(_meanings, node.children)):
            yield _MEANINGS[node.data](*parts)


class _Ready(Lexer):
    """Hands lark the terminals that the lexicon made."""

    def __init__(self, _settings: Any) -> None:
        pass

    def lex(self, words: Sequence[Terminal]) -> Iterator[Token]:  # type: ignore[override]
        for place, word in enumerate(words):
            yield Token(word.kind, word.value, start_pos=place)


@cache
def _parser() -> Lark:
    kinds = dict.fromkeys(re.findall(r"\b_?[A-Z][A-Z_]+\b", GRAMMAR))
    return Lark(f"{GRAMMAR}%declare {' '.join(kinds)}", lexer=_Ready, ambiguity="explicit")
