import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from parcus.data.downloads import SOURCES, Source, fetch


@pytest.fixture
def served(tmp_path, monkeypatch, own_cache):
    """The file behind the source "x/file", on a loopback server."""
    monkeypatch.delenv("PARCUS_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/x/file"
    monkeypatch.setitem(SOURCES, "x/file", Source([url], hashlib.sha256(b"right").hexdigest()))
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    (tmp_path / "x").mkdir()
    yield tmp_path / "x" / "file"
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once_and_again_if_damaged(served):
    served.write_bytes(b"right")
    fetch("x/file").write_bytes(b"damaged")
    assert fetch("x/file").read_bytes() == b"right"
    served.unlink()
    assert fetch("x/file").read_bytes() == b"right"


def test_a_failed_or_wrong_download_says_what_to_do(served, own_cache):
    with pytest.raises(OSError, match="Could not download.*PARCUS_DATA"):
        fetch("x/file")
    served.write_bytes(b"wrong")
    with pytest.raises(OSError, match="wrong checksum.*PARCUS_DATA"):
        fetch("x/file")
    assert not any(path.is_file() for path in own_cache.rglob("*"))


def test_a_local_folder_is_checked_too(served, tmp_path, monkeypatch):
    monkeypatch.setenv("PARCUS_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="Put a copy"):
        fetch("x/file")
    served.write_bytes(b"wrong")
    with pytest.raises(ValueError, match="wrong checksum"):
        fetch("x/file")
    served.write_bytes(b"right")
    assert fetch("x/file") == served


def test_a_download_is_retried(served, monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: served.write_bytes(b"right"))
    assert fetch("x/file").read_bytes() == b"right"


def test_the_second_address_serves_if_the_first_fails(served):
    [url], checksum = SOURCES["x/file"]
    served.write_bytes(b"right")
    assert fetch("y", {"y": Source([f"{url}-gone", url], checksum)}).read_bytes() == b"right"
