import errno
import os

import pytest

from parcus._utils.files import check_outputs, write_atomically


def test_a_replaced_file_keeps_its_mode(tmp_path):
    (path := tmp_path / "mine").touch(0o600)
    write_atomically(path, "new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_links_target_is_written(tmp_path):
    (tmp_path / "target").write_text("old")
    (link := tmp_path / "link").symlink_to("target")
    write_atomically(link, "new")
    assert link.is_symlink() and (tmp_path / "target").read_text() == "new"


@pytest.mark.parametrize("output", ["link/in.csv", "nodir/../in.csv"])
def test_an_input_is_never_an_output(tmp_path, output):
    (tmp_path / "in.csv").write_text("text\nmine")
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(FileExistsError, match="would overwrite"):
        check_outputs([tmp_path / output], [tmp_path / "in.csv"])


def test_a_full_disk_names_the_file_and_the_cause_and_keeps_the_old(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (path := tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="Could not write .*out.csv: No space left"):
        write_atomically(path, "new")
    assert [x.read_text() for x in tmp_path.iterdir()] == ["old"]
