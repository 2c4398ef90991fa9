"""Classifies texts. It needs the packages in requirements.txt, and the files beside it.

    python predict.py < texts.jsonl    # one {"text": "..."} per line

Or import it, and call `predict(["A text"])` from any thread. Each answer has the "label", the
"probabilities", "needs_review" and the "deciding_words".
"""

import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
if (FOLDER / ".incoming").is_dir():  # a whole new export, which is still being moved into place
    FOLDER /= ".incoming"
sys.path.append(str(FOLDER))

from exported_runtime.lines import serve  # noqa: E402
from exported_runtime.model import Model  # noqa: E402

if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(__doc__)
    try:
        sys.exit(serve(Model(FOLDER).predict))
    except (OSError, ValueError) as error:
        sys.exit(str(error))

model = Model(FOLDER)
predict = model.predict
