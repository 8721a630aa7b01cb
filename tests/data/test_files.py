"""A file is written whole, or not at all."""

import os
import stat

import pytest

from semiaxis._data.files import written_whole


def write(path, data):
    with written_whole(path) as file:
        file.write(data)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, error):
    def fail():
        with written_whole(path) as file:
            file.write(b"new")
            raise error

    write(path := tmp_path / "model", b"old")
    with pytest.raises(error):
        fail()
    assert [(p, p.read_bytes()) for p in tmp_path.iterdir()] == [(path, b"old")]


def test_permissions_are_those_of_a_plain_write(tmp_path):
    (plain := tmp_path / "plain").write_bytes(b"")
    write(path := tmp_path / ("n" * 255), b"first")
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    write(path, b"second")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (0o600, b"second")


def test_a_link_is_followed(tmp_path):
    (link := tmp_path / "link").symlink_to(target := tmp_path / "target")
    write(link, b"data")
    assert link.is_symlink()
    assert target.read_bytes() == b"data"


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe, b"data")
        assert reader.read() == b"data"


def test_the_block_may_close_the_file(tmp_path):
    with written_whole(path := tmp_path / "model") as file, file:
        file.write(b"data")
    assert path.read_bytes() == b"data"


def test_errors_name_the_path_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/model"):
        write(tmp_path / "absent" / "model", b"")
    with pytest.raises(IsADirectoryError):
        write(tmp_path, b"")
