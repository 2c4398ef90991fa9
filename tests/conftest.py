import os
import re
import shutil
import string

import pytest
from hypothesis import settings

from parcus.data.sample import SAMPLE, SAMPLE_FILE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory):
    """Saves a tiny BERT with random weights, which knows the sample's words."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = re.findall("[a-z]+", SAMPLE_FILE.read_text("utf-8").lower())
    letters = [*string.ascii_lowercase, *string.digits]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".,!?'", *letters, *words]
    pieces = dict.fromkeys([*pieces, *(f"##{letter}" for letter in letters)])

    def make(folder=None, seed=0):
        folder = folder or tmp_path_factory.mktemp("encoder")
        torch.manual_seed(seed)
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
        config = BertConfig(vocab_size=len(pieces), num_hidden_layers=2, **sizes)
        BertModel(config).save_pretrained(folder)
        BertTokenizer({piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny(make_encoder):
    return make_encoder()


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PARCUS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def sample():
    return SAMPLE.load()


@pytest.fixture
def three_classes(tmp_path):
    """A user's file, with 18 texts per class."""
    reviews = SAMPLE_FILE.read_text("utf-8").splitlines()[:37]
    questions = [f"**When** do you open on day {day}?,question" for day in range(18)]
    path = tmp_path / "My_tweets & co.csv"
    path.write_text("\n".join(reviews + questions), "utf-8")
    return path


@pytest.fixture(autouse=True)
def registries_restored():
    from parcus.data.registry import DATASETS
    from parcus.experiments.registry import MODELS

    before = [(registry, dict(registry)) for registry in (MODELS.entries, DATASETS.entries)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


@pytest.fixture(scope="session")
def origins():
    from parcus.experiments.origin import Origins

    return Origins()


@pytest.fixture(scope="module")
def unchanged_code(origins):
    """For modules that patch nothing: each recipe is probed once, not once for each study."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("parcus.experiments.study.Origins", lambda: origins)
        yield


@pytest.fixture(scope="session")
def benchmark_data():
    if not os.environ.get("PARCUS_DATA"):
        pytest.skip("set PARCUS_DATA to a folder with the benchmark files")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    program = os.environ.get("PARCUS_BROWSER") or next(filter(None, found), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium: set PARCUS_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def set_threads():
    """Torch's rounding depends on their number, so a test must leave it as it was."""
    import torch

    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
