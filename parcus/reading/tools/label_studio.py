"""Label Studio: whole tasks (JSON), or a flat row an annotation (JSON-MIN and CSV)."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from parcus.reading.columns import Columns, plain
from parcus.reading.log import Log, Record, Records, brief
from parcus.reading.spans import parse_cell
from parcus.reading.tables import Options, names_in
from parcus.reading.tools.common import item_of, not_understood, objects, part, vote
from parcus.reading.votes import Vote, as_text

_BOOKKEEPING = {
    *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"),
    *("agreement", "updated_by", "reviews", "state"),
}
_USUAL_DATA = {"category", "source", "author", "url", "date", "language", "title"}
_PATH = re.compile(r"(/data/(upload|local-files)|s3://|gs://|azure-blob://).*|https?://\S+\.txt")


def label_studio_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    is_flat = not any(isinstance(record.get("data"), dict) for record in records.values())
    return (_flat_votes if is_flat else _task_votes)(records, options, log)


def _task_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    data, answers = {}, {}
    for row, task in zip(records, log.through(records), strict=True):
        data[row], answers[row] = part(task, "data", dict), _answers(task, options, log)
    results = [result for own in answers.values() for answer in own for result in answer]
    questions = dict.fromkeys(str(x.get("from_name")) for x in results if _is_class(x))
    question = options.columns.find("label", questions) if options.columns.label else None
    if options.columns.label is None and len(questions) > 1:
        raise ValueError(f"it answers the questions {list(questions)}. Choose with label_column=")
    key = _text_key(data, options.columns)
    for row, own in zip(answers, log.through(answers), strict=True):
        text = _text(data[row].get(key))
        for answer in own or [[]]:
            asked = [x for x in answer if _is_class(x) and question in (None, x.get("from_name"))]
            label = [choice for x in asked for choice in part(x["value"], "choices", list)]
            spans = [x for x in answer if not _is_class(x)]
            marks = [x["value"] for x in spans if not _is_elsewhere(x, text, data[row])]
            if len(marks) < len(spans):
                log.note(f"Left out spans on another text than {key!r}", warn=True)
            yield vote(text, label if own else None, marks, row, options, log)


def _answers(task: Record, options: Options, log: Log) -> list[list[Record]]:
    """Each annotation's classes and spans."""
    if task.get("drafts"):
        log.note("Left out a draft that was never submitted", warn=True)
    answers: list[list[Record]] = []
    for annotation in objects(task, "annotations" if "annotations" in task else "completions"):
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            log.note("Left out a cancelled annotation")
            continue
        answers.append([])
        for result in objects(annotation, "result"):
            kind = result.get("type")
            if part(result, "value", dict) and (kind == "labels" or _is_class(result)):
                answers[-1].append(result)
            else:
                not_understood("choices on a span" if kind == "choices" else kind, options, log)
    return answers


def _is_class(result: Record) -> bool:
    return result.get("type") == "choices" and "start" not in result["value"]


def _is_elsewhere(span: Record, text: str, data: Record) -> bool:
    """A task may show several texts. `to_name` names a tag, which may be called like any key."""
    other, quote = data.get(str(span.get("to_name"))), span["value"].get("text")
    if not isinstance(other, str) or other == text:
        return False
    if not isinstance(quote, str):
        return True
    start = span["value"].get("start")
    if isinstance(start, int) and text.startswith(quote, start):
        return other.startswith(quote, start)
    return quote in other


def _text_key(data: Records, columns: Columns) -> str:
    names = names_in(data)
    strings = [name for name in names if any(isinstance(x.get(name), str) for x in data.values())]
    return columns.find("text", names, needed=len(strings) != 1) or strings[0]


def _text(value: Any) -> str:
    text = as_text(value)
    if _PATH.fullmatch(text):
        raise ValueError(
            f"the text is the path {brief(text)}: the export doesn't hold the files' contents. "
            "Put the texts themselves in their place"
        )
    return text


def _flat_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    records = {row: {k: _unpacked(v) for k, v in own.items()} for row, own in records.items()}
    names = [name for name in names_in(records) if name not in _BOOKKEEPING]
    kinds = {name: _result_types([own.get(name) for own in records.values()]) for name in names}
    for kind in sorted(set().union(*kinds.values()) - {"labels"}):
        not_understood(kind, options, log)
    span_keys = [name for name in names if kinds[name] == {"labels"}]
    names = [name for name in names if not kinds[name]]
    key = options.columns.find("text", names, needed=True) or ""
    question = _question(records, key, [name for name in names if name != key], options.columns)
    if options.columns.label is not False:
        log.note(f"Took the classes from {question!r}" if question else "The file has no classes")
    for record in log.through(records):
        answer = record.get(question or "")
        label = answer.get("choices", answer) if isinstance(answer, dict) else answer
        if question and label in (None, "") and record.get("annotation_id") not in (None, ""):
            label = []  # submitted without a choice
        marks = [mark for name in span_keys for mark in parse_cell("", record.get(name))]
        yield vote(_text(record.get(key)), label, marks, item_of(record.get("id")), options, log)


def _question(records: Records, key: str, names: list[str], columns: Columns) -> str | None:
    """The column with the annotators' class. A flat row mixes it with the task's own data."""
    if columns.label is not None:
        return columns.find("label", names)
    rows = list(records.values())
    unannotated = [row for row in rows if row.get("annotation_id") in (None, "")]
    if len(unannotated) < len(rows):
        names = [name for name in names if not any(row.get(name) for row in unannotated)]
    # JSON-MIN lists a task's data, then its id, then the answers, then the annotator.
    ordered = [keys for keys in map(list, rows) if {key, "id", "annotator"} <= set(keys)]
    if ordered and all(x.index(key) < x.index("id") < x.index("annotator") for x in ordered):
        answers = {name for keys in ordered for name in keys[keys.index("id") :]}
        names = [name for name in names if name in answers]
        if len(names) < 2:
            return next(iter(names), None)
    disputed = [name for name in names if _differs_within_a_task(rows, name)]
    if len(disputed) == 1:
        return disputed[0]
    if len(names) > 1 or _USUAL_DATA & set(map(plain, names)):
        raise ValueError(
            f"it doesn't say which of {names} is the annotators' answer, and which the task's own "
            "data. Choose with label_column=, or give False for none"
        )
    return next(iter(names), None)


def _differs_within_a_task(rows: list[Record], name: str) -> bool:
    values = defaultdict(set)
    for row in rows:
        if task := item_of(row.get("id")):
            values[task].add(repr(row.get(name)))
    return any(len(own) > 1 for own in values.values())


def _result_types(cells: list[Any]) -> set[str]:
    """Such as "labels" or "taxonomy", for a column of results. None for plain values."""
    lists = [cell for cell in cells if isinstance(cell, list)]
    types = set()
    for result in (item for own in lists for item in own if isinstance(item, dict)):
        own_keys = result.keys() - {"start", "end", "text", "startOffset", "endOffset"}
        is_span = "start" in result and (not own_keys or "labels" in own_keys)
        named = [key for key in sorted(own_keys) if key != "globalOffsets"]
        types.add("labels" if is_span else next(iter(named), "unknown"))
    return types


def _unpacked(value: Any) -> Any:
    """A CSV holds its lists as JSON."""
    if isinstance(value, str) and value.startswith(('[{"', '{"choices"')):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
