"""Plain tables: a text, a label and highlights in each record."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

from parcus.classifier.io.columns import Columns, plain
from parcus.classifier.io.log import Log, Record, Records, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.spans import is_by_class, locate, parse_cell, span_name
from parcus.classifier.io.votes import Vote, as_label, as_text
from parcus.data.example import Label, Span, classes_in, whole_words
from parcus.data.markup import parse_markup

# A column of the texts to label next, as parcus writes them, and its mark for those that it picked.
DRAWN, UNCERTAIN = "drawn", "uncertain"
_IDENTIFIER = re.compile(r"(?i)(.*[ _])?id|nr|no|number|row|index|column 1|unnamed: 0")


@dataclass(frozen=True)
class Options:
    columns: Columns
    offsets: str | None
    markup: bool
    typed: bool  # JSON, where a sheet has only strings
    label_from_spans: bool = False
    multi_label: bool | None = None


def names_in(records: Records) -> list[str]:
    """Every key, once: JSON rows that spell one in different case mean the same column."""
    shapes = list(dict.fromkeys(tuple(record) for record in records.values()))
    names: list[str] = []
    for shape in shapes:
        known = set(map(plain, names))
        names += [name for name in shape if plain(name) not in known]
    return names


def value_of(record: Record, name: str | None) -> Any:
    if name is None:
        return None
    if name in record:
        return record[name]
    return next((value for key, value in record.items() if plain(key) == plain(name)), None)


def table_votes(records: Records, options: Options, log: Log) -> list[Vote]:
    names, columns = names_in(records), options.columns
    text_name = columns.find("text", names, needed=True)
    label_name, marks_name = columns.find("label", names), columns.find("highlights", names)
    indicators = indicator_columns(records, options)
    used = (text_name, label_name, marks_name, DRAWN, *indicators)
    unused = [name for name in names if name not in used and not _IDENTIFIER.fullmatch(name)]
    if indicators:
        log.note(f"Took the columns of 0 and 1 as classes: {brief(indicators, 200)}")
    elif unused and label_name is None and columns.label is None and not options.label_from_spans:
        log.note(f"No labels: {columns.missing('label', names)}", warn=True)
    elif unused and columns.label is not False:
        log.note(f"Learned nothing from the columns {brief(unused, 200)}")
    if not options.typed and label_name:
        _refuse_cut_texts(records, label_name, log)

    votes, starred = [], {}
    for row, record in zip(records, log.through(records), strict=True):
        text = as_text(value_of(record, text_name))
        label = _indicated(record, indicators) if indicators else value_of(record, label_name)
        vote, starred[row] = _vote(
            row, text, as_label(label), value_of(record, marks_name), options, log
        )
        votes.append(
            replace(vote, is_sampled=value_of(record, DRAWN) != UNCERTAIN)
            if DRAWN in names
            else vote
        )
    return _without_headings(votes, starred, log)


def indicator_columns(records: Records, options: Options) -> list[str]:
    """In a table without a label column, two or more of 0 and 1 are a class each."""
    names, columns = names_in(records), options.columns
    if columns.label is not None or columns.candidates("label", names):
        return []
    indicators = []
    for name in names:
        flags = {_flag(value_of(record, name)) for record in records.values()} - {""}
        if flags and flags <= {"0", "1"} and not _IDENTIFIER.fullmatch(name):
            indicators.append(name)
    return indicators if len(indicators) > 1 else []


def _flag(cell: object) -> str:
    text = "" if cell is None else str(cell).strip().lower().removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


def _indicated(record: Record, indicators: list[str]) -> list[str] | None:
    """A row of empty cells has no label, and one of zeros no class."""
    flags = {name: _flag(value_of(record, name)) for name in indicators}
    return [name for name in flags if flags[name] == "1"] if any(flags.values()) else None


def _vote(
    row: int, text: str, label: Label, cell: object, options: Options, log: Log
) -> tuple[Vote, list[Span]]:
    """From a row's text and its highlights `cell`. Also returns the spans marked in the text."""
    marks = _named_marks(text, cell) if text.strip() else []
    offsets = [mark for mark, _ in marks if not isinstance(mark, str)]
    span_names = [name for mark, name in marks if not isinstance(mark, str)]
    spans = locate(text, offsets, options.offsets or "code-points", log)
    if not options.offsets and offsets and _has_emoji(text) and not _fit_words(text, spans):
        advice = f"If they count an emoji as two, pass {Option('offsets', 'utf-16')}"
        log.note(f"Offsets cut through words. {advice}", warn=True)
    if not options.typed:
        text, spans = _unix_lines(text, spans)
    inline: list[Span] = []
    if options.markup and not offsets:  # offsets count in the text as it stands
        text, inline = _without_markup(text, label is not None, log)
        spans, span_names = list(inline), [None] * len(inline)
    for phrase, name in marks:
        if isinstance(phrase, str):
            occurrences = locate(text, [phrase], "", log)
            spans += occurrences
            span_names += [name] * len(occurrences)
    return Vote(row, text, label, spans, span_names), inline


def _without_headings(votes: list[Vote], starred: dict[int, list[Span]], log: Log) -> list[Vote]:
    """Bold words that head the texts of every class, or stand in most of each, are formatting."""
    sizes = Counter(name for vote in votes for name in classes_in(vote.label))
    anywhere: dict[str, Counter[Label]] = defaultdict(Counter)
    as_heading: dict[str, set[Label]] = defaultdict(set)
    for vote in votes:
        for phrase in {vote.text[start:end] for start, end in starred[vote.row]}:
            anywhere[phrase].update(classes_in(vote.label))
            if re.search(rf"(?m)^[\s#]*{re.escape(phrase)}(:|(?<=:)|\s*\n)", vote.text):
                as_heading[phrase].update(classes_in(vote.label))
    headings = {
        phrase
        for phrase, counts in anywhere.items()
        if len(as_heading[phrase]) == len(sizes)
        or all(counts[name] > max(1, size / 2) for name, size in sizes.items())
    }
    if len(sizes) < 2 or not headings:
        return votes
    log.note(f"Took {brief(sorted(headings), 200)} as formatting, since every class has it in bold")

    def cleaned(vote: Vote) -> Vote:
        pairs = zip(vote.spans, vote.span_names, strict=True)
        kept = [(span, name) for span, name in pairs if vote.text[slice(*span)] not in headings]
        return replace(vote, spans=[span for span, _ in kept], span_names=[x for _, x in kept])

    return list(map(cleaned, votes))


def _named_marks(text: str, cell: object) -> list[tuple[object, Label]]:
    """A cell's phrases and offsets, each with the class that it names, if any."""
    marks: list[tuple[object, Label]] = []
    for mark in parse_cell(text, cell):
        if is_by_class(mark):
            marks += [(x, name) for name, part in mark.items() for x in parse_cell(text, part)]
        else:
            marks.append((mark, span_name(mark)))
    return marks


def _refuse_cut_texts(records: Records, label_name: str, log: Log) -> None:
    """In `good, but dear`, a row with no label, the comma would make a class of " but dear"."""
    labels = [record[label_name] for record in records.values() if record[label_name].strip()]
    counts = Counter(label.strip().casefold() for label in labels)
    if 2 * sum(label.startswith(" ") for label in labels) > len(labels):
        return
    for record in log.through(records):
        label = record[label_name]
        if label.startswith(" ") and counts[label.strip().casefold()] == 1 and len(counts) > 2:
            raise ValueError(
                f"the label {brief(label)} looks like the rest of a text. Put double quotes "
                "around the text; or, if it is a class, remove the space before it"
            )


def _unix_lines(text: str, spans: list[Span]) -> tuple[str, list[Span]]:
    """Line ends may have changed after the offsets were counted. Word edges tell."""
    unix = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(unix) == len(text) or _fit_words(unix, spans):
        return unix, spans
    return unix, [(a - text.count("\r\n", 0, a), b - text.count("\r\n", 0, b)) for a, b in spans]


def _has_emoji(text: str) -> bool:
    return not text.isascii() and max(text) > "\uffff"


def _fit_words(text: str, spans: list[Span]) -> bool:
    edges = {edge for word in whole_words(text, spans) for edge in word}
    return all(map(edges.issuperset, spans))


def _without_markup(text: str, labelled: bool, log: Log) -> tuple[str, list[Span]]:
    try:
        bare, spans = parse_markup(text)
    except ValueError as error:
        if labelled:
            advice = f"Mend it, or pass {Option('markup', False)} if it is text"
            raise ValueError(f"{error}. {advice}") from None
        log.note("Kept an unpaired highlight mark as text")
        return text, []
    if labelled and re.search(r"(?<!\S)\*\*\w", bare) and "(" not in bare:  # no code, so a slip
        log.note("Kept a ** that is never closed as text", warn=True)
    return bare, list(spans)
