"""Label Studio: whole tasks (JSON), or one flat row per annotation (JSON-MIN and CSV)."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from parcus.classifier.io.columns import Columns, plain
from parcus.classifier.io.log import Log, Record, Records, brief
from parcus.classifier.io.options import Option
from parcus.classifier.io.records import names_in
from parcus.classifier.io.spans import parse_cell
from parcus.classifier.io.tables import Options
from parcus.classifier.io.tools.common import item_of, not_understood, objects, part, vote
from parcus.classifier.io.votes import Vote, as_text

_BOOKKEEPING = {
    *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"),
    *("agreement", "updated_by", "reviews", "state"),
}
_USUAL_DATA = {"category", "source", "author", "url", "date", "language", "title"}
_COMMENT = re.compile("comment|note|remark|reason|explanation|feedback|textarea")
_PATH = re.compile(r"(/data/(upload|local-files)|s3://|gs://|azure-blob://).*|https?://\S+\.txt")


def is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict)


def is_its_export(records: Records) -> bool:
    if {"id", "annotation_id"} <= set(names_in(records)) or any(map(is_task, records.values())):
        return True
    cells = [record.get(key) for record in records.values() for key in ("label", "labels")]
    results = [result for cell in cells if isinstance(cell, list) for result in cell]
    return any(isinstance(result, dict) and "labels" in result for result in results)


def label_studio_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    if any(map(is_task, records.values())):
        return _task_votes(records, options, log)
    return _flat_votes(records, options, log)


def _task_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    data, answers = {}, {}
    for row, task in zip(records, log.through(records), strict=True):
        data[row], answers[row] = part(task, "data", dict), _answers(task, options, log)
    results = [result for of_task in answers.values() for answer in of_task for result in answer]
    questions = dict.fromkeys(str(x.get("from_name")) for x in results if _is_class(x))
    question = options.columns.find("label", questions) if options.columns.label else None
    if options.columns.label is None and len(questions) > 1:
        advice = f"Choose with {Option('label_column')}"
        raise ValueError(f"it answers the questions {list(questions)}. {advice}")
    key = text_key(data, options.columns)
    for row, of_task in zip(answers, log.through(answers), strict=True):
        text = task_text(data[row].get(key))
        for answer in of_task or [[]]:
            asked = [x for x in answer if _is_class(x) and question in (None, x.get("from_name"))]
            label = [choice for x in asked for choice in part(x["value"], "choices", list)]
            spans = [x for x in answer if not _is_class(x)]
            marks = [x["value"] for x in spans if not _is_elsewhere(x, text, data[row])]
            if len(marks) < len(spans):
                log.note(f"Left out spans on another text than {key!r}", warn=True)
            yield vote(text, label if of_task else None, marks, row, options, log)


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


def text_key(data: Records, columns: Columns) -> str:
    names = names_in(data)
    strings = [name for name in names if any(isinstance(x.get(name), str) for x in data.values())]
    return columns.find("text", names, needed=len(strings) != 1) or strings[0]


def task_text(value: object) -> str:
    text = as_text(value)
    if _PATH.fullmatch(text):
        raise ValueError(
            f"the text is the path {brief(text)}: the export doesn't hold the files' contents. "
            "Put the texts themselves in their place"
        )
    return text


def _flat_votes(records: Records, options: Options, log: Log) -> Iterator[Vote]:
    records = {row: {k: _unpacked(v) for k, v in record.items()} for row, record in records.items()}
    names = [name for name in names_in(records) if name not in _BOOKKEEPING]
    kinds = {
        name: _result_types([record.get(name) for record in records.values()]) for name in names
    }
    for kind in sorted(set().union(*kinds.values()) - {"labels"}):
        not_understood(kind, options, log)
    span_keys = [name for name in names if kinds[name] == {"labels"}]
    names = [name for name in names if not kinds[name]]
    key = options.columns.find("text", names, needed=True) or ""
    names.remove(key)
    if options.columns.label is None:
        question = _question(list(records.values()), key, names, has_spans=bool(span_keys))
    else:
        question = options.columns.find("label", names)
    if options.columns.label is not False:
        log.note(f"Took the classes from {question!r}" if question else "The file has no classes")
    for record in log.through(records):
        answer = record.get(question or "")
        label = answer.get("choices", answer) if isinstance(answer, dict) else answer
        if question and label in (None, "") and record.get("annotation_id") not in (None, ""):
            label = []  # submitted without a choice
        marks = [mark for name in span_keys for mark in parse_cell("", record.get(name))]
        yield vote(
            task_text(record.get(key)), label, marks, item_of(record.get("id")), options, log
        )


def _question(rows: list[Record], key: str, names: list[str], has_spans: bool) -> str | None:
    """The column with the annotators' class. A flat row mixes it with data and with comments."""
    annotated = [row for row in rows if row.get("annotation_id") not in (None, "")]
    unannotated = [row for row in rows if row.get("annotation_id") in (None, "")]
    are_answers = bool(annotated and unannotated)
    if are_answers:
        names = [name for name in names if not any(row.get(name) for row in unannotated)]
    # JSON-MIN lists a task's data, then its id, then the answers, then the annotator.
    ordered = [keys for keys in map(list, rows) if {key, "id", "annotator"} <= set(keys)]
    if ordered and all(x.index(key) < x.index("id") < x.index("annotator") for x in ordered):
        after_id = {name for keys in ordered for name in keys[keys.index("id") :]}
        names, are_answers = [name for name in names if name in after_id], True
    if not names:
        return None

    name = names[0]
    answers = {(item_of(row.get("id")), repr(row.get(name))) for row in rows}
    if len(answers) > len({task for task, _ in answers}):  # a task's own data never differs
        are_answers = True
    if has_spans and not are_answers:  # the spans may be all that was annotated
        may_be_data = not Columns().candidates("label", [name]) or plain(name) in _USUAL_DATA
    else:
        may_be_data = not are_answers and plain(name) in _USUAL_DATA
    if len(names) > 1 or may_be_data or _may_be_comments(name, annotated or rows):
        raise ValueError(
            f"it doesn't say which of {names} is the annotators' class, and which a comment or "
            f"the task's own data. Choose with {Option('label_column')}, or pass "
            f"{Option('label_column', False)} for none"
        )
    return name


def _may_be_comments(name: str, rows: list[Record]) -> bool:
    """A class is given for most texts, and for several alike."""
    values = [repr(row[name]) for row in rows if row.get(name) not in (None, "")]
    never_repeats = len(set(values)) == len(values) > 10
    return 2 * len(values) < len(rows) or never_repeats or bool(_COMMENT.search(plain(name)))


def _result_types(cells: list[object]) -> set[str]:
    """Such as "labels" or "taxonomy", for a column of results. None for plain values."""
    lists = [cell for cell in cells if isinstance(cell, list)]
    types = set()
    for result in (item for cell in lists for item in cell if isinstance(item, dict)):
        own_keys = result.keys() - {"start", "end", "text", "startOffset", "endOffset"}
        is_span = "start" in result and (not own_keys or "labels" in own_keys)
        named = [key for key in sorted(own_keys) if key != "globalOffsets"]
        types.add("labels" if is_span else next(iter(named), "unknown"))
    return types


def _unpacked(value: object) -> object:
    """A CSV holds its lists as JSON."""
    if isinstance(value, str) and value.startswith(('[{"', '{"choices"')):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
