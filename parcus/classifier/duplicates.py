"""Finds near-duplicates, such as a forwarded text or one with another ticket number."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import CountVectorizer

from parcus.data.example import Example

CONTAINED = 0.8  # the share of a text's rare word pairs that its near-duplicate also has
FEWEST_PAIRS = 3  # a text with fewer rare pairs could be contained in another by chance
RARE_SHARE, RARE_COUNTS = 0.2, (4, 50)  # a pair in more texts than this is boilerplate


def without_numbers(text: str) -> str:
    """The words in lower case, without any that contain a digit."""
    words = re.findall(r"\w+", text.casefold())
    return " ".join(word for word in words if not any(map(str.isdigit, word))) or text


def duplicate_groups(examples: Sequence[Example]) -> NDArray[np.int64]:
    """For each text, the index of the first text in its group of near-duplicates.

    Texts with different labels are never joined: they differ in what matters.
    """
    keys = [(without_numbers(example.text), example.label) for example in examples]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    distinct = [text for text, _ in numbers]
    label_numbers, _ = pd.factorize(pd.Series([label for _, label in numbers], dtype=object))
    group_of_distinct = np.arange(len(distinct))
    if any(" " in text.strip() for text in distinct):
        counter = CountVectorizer(token_pattern=r"\S+", ngram_range=(2, 2), binary=True)
        pairs = counter.fit_transform(distinct)
        pairs = pairs[:, pairs.getnnz(axis=0) <= np.clip(RARE_SHARE * len(distinct), *RARE_COUNTS)]
        shared, sizes = (pairs @ pairs.T).tocoo(), pairs.getnnz(axis=1)
        smaller = np.minimum(sizes[shared.row], sizes[shared.col])
        is_linked = (shared.data >= CONTAINED * smaller) & (smaller >= FEWEST_PAIRS)
        is_linked &= label_numbers[shared.row] == label_numbers[shared.col]
        links = (shared.data[is_linked], (shared.row[is_linked], shared.col[is_linked]))
        _, group_of_distinct = connected_components(sparse.coo_matrix(links, shared.shape))
    groups = group_of_distinct[[numbers[key] for key in keys]]
    _, first_texts, group_numbers = np.unique(groups, return_index=True, return_inverse=True)
    return first_texts[group_numbers]
