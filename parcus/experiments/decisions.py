"""A run's yes-or-no decisions on the test set, packed into short strings for its row."""

import base64
import zlib

import numpy as np
from numpy.typing import ArrayLike, NDArray


def pack_decisions(decisions: ArrayLike) -> str:
    """One bit per test text, compressed."""
    bits = np.packbits(np.asarray(decisions, bool))
    return base64.b64encode(zlib.compress(bits.tobytes(), level=9)).decode()


def unpack_decisions(packed: str, count: int) -> NDArray[np.bool_]:
    bits = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)
    return np.unpackbits(bits, count=count).astype(bool)
