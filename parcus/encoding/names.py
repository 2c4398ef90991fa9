"""The encoders that this project names."""

from pathlib import Path

BERT = "google-bert/bert-base-uncased"  # the paper's
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
DEFAULT_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# A name on huggingface.co can move to other weights. A commit can't.
COMMITS = {
    BERT: "86b5e0934494bd15c9632b12f734a8a67f723594",
    MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MPNET: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    DEFAULT_ENCODER: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


def commit_of(name: str) -> str | None:
    """The pinned commit, or else the one on disk. None for a folder, or before the download."""
    if Path(name).is_dir():
        return None
    if name in COMMITS:
        return COMMITS[name]
    folder = downloaded(name)
    return folder.name if folder else None


def downloaded(name: str) -> Path | None:
    """The folder in Hugging Face's cache, which is named by the commit."""
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=COMMITS.get(name))
    except ValueError:  # no model could have this name
        return None
    return Path(config).parent if isinstance(config, str) else None
