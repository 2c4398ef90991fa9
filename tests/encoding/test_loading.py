"""An encoder works, or is refused. It is never random, and never asks the Hub for more."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import safetensors.torch
import transformers

from parcus import ParcusClassifier
from parcus.encoding.encoder import Encoder

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}


@pytest.fixture
def folder(tiny, tmp_path):
    return Path(shutil.copytree(tiny, tmp_path / "encoder"))


def change_weights(folder, rename):
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    renamed = {rename(name): x for name, x in weights.items() if rename(name)}
    safetensors.torch.save_file(renamed, folder / "model.safetensors", {"format": "pt"})


def test_weights_under_other_names_are_refused(folder):
    change_weights(folder, "mine.{}".format)
    with pytest.raises(OSError, match="lacks .* weights.*random"):
        Encoder(str(folder))


def test_the_unused_pooler_may_be_missing(folder, tiny):
    change_weights(folder, lambda name: None if "pooler" in name else name)
    assert Encoder(str(folder)).weights_digest == Encoder(tiny).weights_digest


def test_xlnet_works(folder):
    config = transformers.XLNetConfig(vocab_size=999, d_model=16, n_layer=1, n_head=2, d_inner=16)
    transformers.XLNetModel(config).save_pretrained(folder)
    [tokens] = Encoder(str(folder)).encode(["cold soup " * 100])
    assert tokens.vectors.shape == (200, 16)


def test_dpr_is_refused_by_name(folder):
    config = transformers.DPRConfig(vocab_size=999, num_hidden_layers=1, **SIZES)
    transformers.DPRQuestionEncoder(config).save_pretrained(folder)
    with pytest.raises(ValueError, match="unsupported: a DPRQuestionEncoder"):
        Encoder(str(folder), "last")


def test_a_slow_tokenizer_is_refused(folder):
    (folder / "tokenizer.json").unlink()
    transformers.ByT5Tokenizer().save_pretrained(folder)
    with pytest.raises(OSError, match="slow tokenizer"):
        Encoder(str(folder))


SCRIPT = """
import sys, torch
from parcus import ParcusClassifier
print(ParcusClassifier.load(sys.argv[1], "me/whole").predict(["cold"]), torch.get_num_threads())
print("loaded", file=open(sys.argv[2], "w"))
try:
    ParcusClassifier("me/pickled").fit(list("abcd"), [0, 0, 1, 1])
except OSError as error:
    print(error)
"""


def test_it_predicts_from_disk_alone_and_asks_for_no_conversion(folder, tmp_path):
    for name in ("whole", "pickled"):
        repository = tmp_path / f"hub/models--me--{name}"
        shutil.copytree(folder, repository / "snapshots" / ("a" * 40))
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text("a" * 40)
    next(repository.glob("snapshots/*/model.safetensors")).unlink()
    ParcusClassifier(folder).fit(list("abcd"), [0, 0, 1, 1]).save(tmp_path / "model")
    asked, loaded = [], tmp_path / "loaded"

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((loaded.exists(), self.path))
            self.send_response(404)
            self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()

        do_HEAD = do_POST = do_GET

    (tmp_path / "home").touch()  # a file, so that even root can write nothing below it
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
        environment |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "OMP_NUM_THREADS": "1"}
        environment |= {"HF_TOKEN_PATH": str(tmp_path / "no-token")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        command = [sys.executable, "-c", SCRIPT, tmp_path / "model", loaded]
        said = subprocess.check_output(command, env=environment, text=True).splitlines()
        server.shutdown()
    assert said[0].endswith("] 1") and "safetensors" in said[1]
    assert asked and all(after_loading for after_loading, _ in asked)
    assert not any("discussions" in path or "commits" in path for _, path in asked)
