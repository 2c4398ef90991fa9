"""Prodigy: choices, or questions that are answered by accept and reject."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from parcus.classifier.io.log import Log, Record, Records
from parcus.classifier.io.records import names_in
from parcus.classifier.io.tables import Options
from parcus.classifier.io.tools.common import not_understood, objects, part, vote
from parcus.classifier.io.votes import Vote, as_label, as_text
from parcus.data.example import Label

ANSWERS = ("accept", "reject", "ignore")


def is_its_export(records: Records) -> bool:
    answers = [record["answer"] for record in records.values() if "answer" in record]
    return bool(answers) and all(answer in ANSWERS for answer in answers)


def allows_several(records: Records) -> bool:
    """There, accepting a text without a choice says that it has no class."""
    configs = [record.get("config") for record in records.values()]
    return any(isinstance(x, dict) and x.get("choice_style") == "multiple" for x in configs)


def prodigy_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    key = options.columns.find("text", names_in(records), needed=True) or ""
    leads: Counter[tuple[str, Label]] = (
        Counter()
    )  # of accept over reject, for a text and a question
    for record in log.through(records):
        leads[_question(record, key)] += {"accept": 1, "reject": -1}.get(
            str(record.get("answer")), 0
        )
    has_one_question = len({label for _, label in leads}) == 1
    accepted = Counter(text for (text, label), lead in leads.items() if label and lead > 0)
    has_choices = any("accept" in record or "options" in record for record in records.values())
    is_multilabel = options.multi_label or max(accepted.values(), default=0) > 1
    if is_multilabel and not has_choices and options.multi_label is not False:
        yield from _question_by_question(records, key, leads, options, log)
        return
    for record in log.through(records):
        text, label = _question(record, key)
        answer, with_choices = record.get("answer"), "accept" in record or "options" in record
        is_binary = has_one_question and label is not None and not with_choices
        is_dropped = answer == "ignore" or (answer == "reject" and not is_binary)
        if is_dropped and options.columns.label is not False:
            log.note(f"Dropped, since the answer is {answer!r}")
            continue
        if with_choices:
            label = _choices(record)
        elif answer == "reject":
            label = f"not {label}"
        elif answer and label is not None and not is_binary and leads[text, label] <= 0:
            log.note("Left out a class that was rejected as often as accepted", label, warn=True)
            label = None
        if record.get("relations"):
            not_understood("relations", options, log)
        marks = [] if is_dropped else _persons_spans(record, log)
        yield vote(text, label if answer else None, marks, "", options, log)


def _question_by_question(
    records: Records, key: str, leads: Counter[tuple[str, Label]], options: Options, log: Log
) -> Iterator[Vote]:
    """A text has each class that was accepted more often than rejected."""
    classes = {label for _, label in leads if label is not None}
    for record in log.through(records):
        text, asked = _question(record, key)
        labels = [label for label in classes if leads[text, label] > 0]
        has_none = all(leads[text, label] < 0 for label in classes)
        if asked is not None and not leads[text, asked]:
            log.note("Left out a class that was rejected as often as accepted", asked, warn=True)
        marks = _persons_spans(record, log) if record.get("answer") == "accept" else []
        answer = vote(text, labels if labels or has_none else None, marks, "", options, log)
        yield replace(answer, span_names=[asked] * len(answer.spans))


def _question(record: Record, key: str) -> tuple[str, Label]:
    return as_text(record.get(key)), as_label(record.get("label"))


def _choices(record: Record) -> list[Label]:
    shown = {repr(option.get("id")): option.get("text") for option in objects(record, "options")}
    ids = part(record, "accept", list)
    return [x if isinstance(x, str) else shown.get(repr(x)) or x for x in ids]


def _persons_spans(record: Record, log: Log) -> list[object]:
    spans = part(record, "spans", list)
    marked = [span for span in spans if not (isinstance(span, dict) and "pattern" in span)]
    if len(marked) < len(spans):
        log.note("Left out spans that a pattern matched, and no person marked")
    return marked
