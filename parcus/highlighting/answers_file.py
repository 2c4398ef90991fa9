"""The file that the highlighter saves to."""

from pathlib import Path

from filelock import FileLock

from parcus.data.example import Example
from parcus.files import PathLike, cache_dir, digest, write_atomically
from parcus.reading.answers import FORMAT_KEY, answer_votes, as_record, to_json_lines
from parcus.reading.decoding import decode
from parcus.reading.log import Log, Records, located
from parcus.reading.records import read_json


class AnswersFile:
    """Every change reads the file anew, so answers from another notebook are kept."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().resolve()

    def read(self) -> dict[str, Example]:
        """By text, oldest first. A skipped text has the label None."""
        return self._load()[1]

    def put(self, text: str, answer: Example | None) -> None:
        """Replace the text's answer, or with None remove it."""
        locks = cache_dir() / "locks"
        locks.mkdir(parents=True, exist_ok=True)
        with FileLock(locks / digest(str(self.path))[:32]):
            records = {record.get("text"): record for record in self._load()[0].values()}
            if answer is None:
                records.pop(text, None)
            else:
                records[text] = records.get(text, {}) | as_record(answer)
            write_atomically(self.path, to_json_lines(records.values()))

    def _load(self) -> tuple[Records, dict[str, Example]]:
        log = Log()
        with located(self.path, log):
            content = self.path.read_bytes() if self.path.exists() else b""
            text = decode(content, None, log)
            if text.strip() and FORMAT_KEY not in text:
                raise ValueError("it isn't the highlighter's own file. Save answers to a new one")
            records = read_json(text, log)
            votes = answer_votes(records, None, log)
            return records, {v.text: Example(v.text, v.label, tuple(v.spans)) for v in votes}
