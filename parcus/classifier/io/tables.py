"""Plain tables: a text, a label and highlights in each record."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from parcus.classifier.io.columns import RANDOM, UNCERTAIN, Columns, is_drawn_column
from parcus.classifier.io.delimited import Unescaped
from parcus.classifier.io.indicators import indicated_classes, is_bookkeeping
from parcus.classifier.io.log import Log, Records, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.records import names_in, text_of, value_of
from parcus.classifier.io.spans import is_by_class, locate, parse_cell, span_name
from parcus.classifier.io.votes import Vote, as_label
from parcus.data.example import Label, Span, classes_in, whole_words
from parcus.data.markup import parse_markup


@dataclass(frozen=True)
class Options:
    columns: Columns
    offsets: str | None
    markup: bool
    typed: bool  # true for JSON; a sheet has only strings
    label_from_spans: bool = False
    multi_label: bool | None = None
    indicators: list[str] = field(default_factory=list)  # the columns that are one class each


def table_columns(records: Records, options: Options) -> dict[str, list[str]]:
    """The names of the columns that hold the text, the label and the highlights."""
    names, columns = names_in(records), options.columns
    return {
        "text": columns.find_all("text", names, needed=True),
        "label": options.indicators or columns.find_all("label", names),
        "highlights": columns.find_all("highlights", names),
    }


def table_votes(records: Records, options: Options, log: Log) -> list[Vote]:
    names, columns = names_in(records), options.columns
    text_names, label_names, marks_names = table_columns(records, options).values()
    label_name = None if options.indicators else next(iter(label_names), None)
    marks_name = next(iter(marks_names), None)
    used = [*text_names, *label_names, *marks_names]
    unused = [name for name in names if name not in used and not is_bookkeeping(name)]
    if unused and not label_names and columns.label is None and not options.label_from_spans:
        log.note(f"No labels: {columns.missing('label', names)}", warn=True)
    elif unused and columns.label is not False:
        log.note(f"Did not use the columns {brief(unused, 200)}")
    if not options.typed and label_name:
        _refuse_cut_texts(records, label_name, log)

    drawn_names = list(filter(is_drawn_column, names))
    votes, in_bold = [], {}
    for row, record in zip(records, log.through(records), strict=True):
        label = value_of(record, label_name)
        if options.indicators:
            label = indicated_classes(record, options.indicators)
        text = text_of(record, text_names)
        if len(text_names) == 1 and isinstance(record.get(text_names[0]), Unescaped):
            text = Unescaped(text)
        cell = value_of(record, marks_name)
        vote, in_bold[row] = _vote(row, text, as_label(label), cell, options, log)
        if drawn := {str(value_of(record, name)).strip().lower() for name in drawn_names}:
            vote = replace(vote, is_sampled=UNCERTAIN not in drawn, is_random=RANDOM in drawn)
        votes.append(vote)
    return _without_headings(votes, in_bold, log)


def _vote(
    row: int, text: str, label: Label, cell: object, options: Options, log: Log
) -> tuple[Vote, list[Span]]:
    """From a row's text and its highlights `cell`. Also returns the spans marked in the text."""
    marks = _named_marks(text, cell) if text.strip() else []
    offsets = [mark for mark, _ in marks if not isinstance(mark, str)]
    span_names = [name for mark, name in marks if not isinstance(mark, str)]
    unit = options.offsets or "code-points"
    if isinstance(text, Unescaped):  # the offsets count the apostrophe that the file has
        spans = [(max(a - 1, 0), max(b - 1, 0)) for a, b in locate(f"'{text}", offsets, unit, log)]
        text = str(text)
    else:
        spans = locate(text, offsets, unit, log)
    if not options.offsets and offsets and _has_emoji(text) and not _fit_words(text, spans):
        advice = f"If they count an emoji as two, pass {Option('offsets', 'utf-16')}"
        log.note(f"Offsets cut through words. {advice}", warn=True)
    if not options.typed:
        text, spans = _unix_lines(text, spans)
    inline: list[Span] = []
    if options.markup and not offsets:  # offsets count in the text as it is written
        text, inline = _without_markup(text, label is not None, log)
        spans, span_names = list(inline), [None] * len(inline)
    for phrase, name in marks:
        if isinstance(phrase, str):
            occurrences = locate(text, [phrase], "", log)
            spans += occurrences
            span_names += [name] * len(occurrences)
    return Vote(row, text, label, spans, span_names), inline


def _without_headings(votes: list[Vote], in_bold: dict[int, list[Span]], log: Log) -> list[Vote]:
    """Bold words that are a heading in texts of every class are formatting, not highlights."""
    classes = {name for vote in votes for name in classes_in(vote.label)}
    classes_with: dict[str, set[Label]] = defaultdict(set)
    for vote in votes:
        for phrase in {vote.text[start:end] for start, end in in_bold[vote.row]}:
            if re.search(rf"(?m)^[\s#]*{re.escape(phrase)}(:|(?<=:)|\s*\n)", vote.text):
                classes_with[phrase].update(classes_in(vote.label))
    headings = {phrase for phrase in classes_with if classes_with[phrase] == classes}
    if len(classes) < 2 or not headings:
        return votes
    log.note(f"Took {brief(sorted(headings), 200)} as a heading, since every class has it in bold")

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
    """Line ends may have changed after the offsets were counted. Word boundaries show it."""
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
            advice = f"Correct it, or pass {Option('markup', False)} if it is text"
            raise ValueError(f"{error}. {advice}") from None
        log.note("Kept an unpaired highlight mark as text")
        return text, []
    if (
        labelled and re.search(r"(?<!\S)\*\*\w", bare) and "(" not in bare
    ):  # so it isn't source code
        log.note("Kept a ** that is never closed as text", warn=True)
    return bare, list(spans)
