import json

import pytest

from parcus import read_examples


@pytest.fixture
def read(tmp_path):
    """Reads bytes, text, or a list of objects to be saved as JSON Lines."""

    def read(content, name="mine.csv", **options):
        if isinstance(content, list):
            content, name = "\n".join(map(json.dumps, content)), "mine.jsonl"
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        examples = read_examples(tmp_path / name, **options)
        read.report = examples.report
        return [(e.text, e.label, [e.text[a:b] for a, b in e.highlights]) for e in examples]

    return read
