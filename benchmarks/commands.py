"""The `parcus` command, from the start of Python to its exit."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.timing import Measure
from parcus._utils.files import shuffled
from parcus.studies.datasets.social import TWEETS

COMMANDS = {
    "parcus fit, 100 labelled and 300 unlabelled tweets": "fit train.csv model",
    "parcus fit --no-evaluation, the same": "fit train.csv model --no-evaluation",
    "parcus evaluate, 300 tweets": "evaluate model test.csv",
    "parcus predict, 300 tweets": "predict model test.csv out.csv",
    "parcus explain, one text": "explain model Lovely",
}


def commands() -> Iterator[Measure]:
    tweets = TWEETS.load().validation
    rows = [(tweets[i].text, TWEETS.classes[tweets[i].label]) for i in shuffled(len(tweets))]
    table = pd.DataFrame(rows, columns=["text", "label"])
    with tempfile.TemporaryDirectory() as folder:
        table[:400].assign(label=table.label[:100]).to_csv(Path(folder, "train.csv"), index=False)
        table[400:700].to_csv(Path(folder, "test.csv"), index=False)
        for case, arguments in COMMANDS.items():
            before = _cpu_seconds()
            command = [sys.executable, "-m", "parcus.classifier.cli", *arguments.split()]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            yield Measure(case, "CPU-seconds", _cpu_seconds() - before)


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
