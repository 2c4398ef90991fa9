"""Which words are common in the training texts, and which have become common since."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

FEWEST_TEXTS = 3  # a word in fewer texts may be a name or a diagnosis, so it is never saved
COMMON_IN_TRAINING, COMMON_IN_USE = 0.1, 0.6  # the share of the texts that contain a word
FEWEST_NEW_TEXTS = 10


def words_in(text: str) -> list[str]:
    """Each word once, in lower case."""
    return list(dict.fromkeys(re.findall(r"[^\W\d_]{2,}", text.lower())))


def common_words(texts: Collection[str]) -> list[str]:
    counts = Counter(word for text in texts for word in words_in(text))
    least = max(FEWEST_TEXTS, COMMON_IN_TRAINING * len(texts))
    return sorted(word for word, count in counts.items() if count >= least)


def new_common_words(texts: Collection[str], known: Iterable[str]) -> list[str]:
    """Words that most of these texts have and few training texts had, such as a new sign-off."""
    counts = Counter(word for text in texts for word in words_in(text))
    least, known = max(FEWEST_NEW_TEXTS, COMMON_IN_USE * len(texts)), set(known)
    return [word for word, count in counts.items() if count >= least and word not in known]
