"""The exports of Label Studio, doccano and Prodigy."""

import json
from collections.abc import Iterator
from typing import Any

from parcus.reading.columns import Columns
from parcus.reading.log import Log, Record, Records, brief
from parcus.reading.spans import locate, parse_cell, span_name
from parcus.reading.tables import Options, names_in
from parcus.reading.votes import Vote, as_label, as_text

_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
PRODIGY_ANSWERS = ("accept", "reject", "ignore")


def label_studio_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    if not any(isinstance(record.get("data"), dict) for record in records.values()):
        yield from _flat_label_studio_votes(records, options, log)
        return
    answers = dict(zip(records, (_results(t, log) for t in log.through(records)), strict=True))
    results = [result for own in answers.values() for answer in own for result in answer]
    questions = dict.fromkeys(str(x.get("from_name")) for x in results if _is_class(x))
    question = options.columns.find("label", questions) if options.columns.label else None
    if question is None and len(questions) > 1:
        raise ValueError(f"it answers the questions {list(questions)}. Choose with label_column=")
    data = dict(zip(records, (_part(t, "data", dict) for t in log.through(records)), strict=True))
    key = _text_key(data, options.columns)
    for row, own in zip(answers, log.through(answers), strict=True):
        text = as_text(data[row].get(key))
        for answer in own or [[]]:
            asked = [x for x in answer if _is_class(x) and question in (None, x.get("from_name"))]
            label = as_label([c for x in asked for c in _part(x["value"], "choices", list)])
            spans = [x for x in answer if x.get("type") == "labels"]
            # A task may show several texts, and then each span names its own.
            marks = [x["value"] for x in spans if x.get("to_name") not in set(data[row]) - {key}]
            yield _vote(row, text, label, marks, options.offsets or "code-points", row, log)


def _results(task: Record, log: Log) -> list[list[Record]]:
    """Each annotation's results, without relations."""
    answers = []
    for annotation in _objects(task, "annotations" if "annotations" in task else "completions"):
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            log.note("Left out a cancelled annotation")
        else:
            answers.append([x for x in _objects(annotation, "result") if _part(x, "value", dict)])
    return answers


def _is_class(result: Record) -> bool:
    return result.get("type") == "choices" and "start" not in result["value"]


def _flat_label_studio_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    """JSON-MIN and CSV: a row an annotation, with the task's data and the answers mixed."""
    records = {row: {k: _unpacked(v) for k, v in own.items()} for row, own in records.items()}
    names = [name for name in names_in(records) if name not in _BOOKKEEPING]
    span_keys = [name for name in names if any(_is_spans(x.get(name)) for x in records.values())]
    names = [name for name in names if name not in span_keys]
    key = options.columns.find("text", names, needed=True)
    names = [name for name in names if name != key]
    question = options.columns.find("label", names)
    if question is None and len(names) > 1:
        raise ValueError(options.columns.missing("label", names))
    question = question or next(iter(names), "")
    log.note(f"Took the classes from {question!r}" if question else "The file has no classes")
    for row, record in zip(records, log.through(records), strict=True):
        answer = record.get(question)
        label = as_label(answer.get("choices", answer) if isinstance(answer, dict) else answer)
        marks = [mark for name in span_keys for mark in parse_cell("", record.get(name))]
        text, unit = as_text(record.get(key or "")), options.offsets or "code-points"
        yield _vote(row, text, label, marks, unit, _item(record.get("id")), log)


def doccano_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    names = names_in(records)
    key = options.columns.find("text", names, needed=True) or ""
    chosen = options.columns.find("label", names) if options.columns.label else None
    for row, record in zip(records, log.through(records), strict=True):
        values = [record.get(name) for name in ("label", "labels", "cats", "entities")]
        entries = [x for v in values if v is not None for x in (v if isinstance(v, list) else [v])]
        marks = [entry for entry in entries if isinstance(entry, list | dict)]
        label = as_label(record.get(chosen) if chosen else [x for x in entries if x not in marks])
        text, unit = as_text(record.get(key)), options.offsets or "utf-16"
        yield _vote(row, text, label, marks, unit, _item(record.get("id")), log)


def prodigy_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    key = options.columns.find("text", names_in(records), needed=True) or ""
    asked = {as_label(record.get("label")) for record in log.through(records)}
    for row, record in zip(records, log.through(records), strict=True):
        answer, label = record.get("answer"), as_label(record.get("label"))
        with_choices = "accept" in record or "options" in record
        is_binary = len(asked) == 1 and label is not None and not with_choices
        if answer == "ignore" or (answer == "reject" and not is_binary):
            log.note(f"Dropped, since the answer is {answer!r}")
            continue
        if with_choices:
            shown = {repr(x.get("id")): x.get("text") for x in _objects(record, "options")}
            ids = _part(record, "accept", list)
            label = as_label([x if isinstance(x, str) else shown.get(repr(x)) or x for x in ids])
        elif answer == "reject":
            label = f"not {label}"
        marks, unit = _part(record, "spans", list), options.offsets or "code-points"
        yield _vote(row, as_text(record.get(key)), label if answer else None, marks, unit, "", log)


def _vote(
    row: int, text: str, label: Any, marks: list[Any], unit: str, item: Any, log: Log
) -> Vote:
    return Vote(row, text, label, locate(text, marks, unit, log), list(map(span_name, marks)), item)


def _text_key(data: Records, columns: Columns) -> str:
    names = names_in(data)
    strings = [name for name in names if any(isinstance(x.get(name), str) for x in data.values())]
    return columns.find("text", names, needed=len(strings) != 1) or strings[0]


def _item(identifier: Any) -> str | None:
    return None if identifier in (None, "") else repr(identifier)


def _unpacked(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(('[{"', '{"choices"')):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _is_spans(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(x, dict) and "start" in x for x in value)


def _part(record: Record, key: str, kind: type) -> Any:
    if not isinstance(value := record.get(key) or kind(), kind):
        raise ValueError(f"{key!r} should be a {kind.__name__}, not {brief(value)}")
    return value


def _objects(record: Record, key: str) -> list[Record]:
    return [_part({key: item}, key, dict) for item in _part(record, key, list)]
