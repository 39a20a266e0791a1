import os
import stat
import sys

import pytest

import edugrad
from edugrad._runtime.atomic_files import open_atomically, write_atomically

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links and pipes")
every_writer = pytest.mark.parametrize(
    "write", [lambda path: write_atomically(path, b"new"), lambda path: edugrad.save("new", path)]
)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


@every_writer
@pytest.mark.parametrize("mode", [0o600, 0o666, 0o750])
def test_a_file_keeps_its_mode_and_owner_but_not_its_time(write, old, mode):
    old.chmod(mode)
    os.utime(old, (0, 0))
    if os.geteuid() == 0:
        os.chown(old, 1234, 5678)
    before = old.stat()
    write(old)
    after = old.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert b"new" in old.read_bytes() and after.st_mtime > 0


@every_writer
def test_a_new_file_follows_the_umask(write, tmp_path):
    umask = os.umask(0o027)
    try:
        write(tmp_path / "new")
    finally:
        os.umask(umask)
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o640


@every_writer
@pytest.mark.parametrize("target", ["old", "absent"])
def test_a_link_is_written_through(write, old, target):
    (link := old.with_name("link")).symlink_to(target)
    write(link)
    assert link.is_symlink() and b"new" in old.with_name(target).read_bytes()


@every_writer
def test_a_read_only_file_and_a_folder_stay(write, old):
    old.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only.*old"):
        write(old)
    with pytest.raises(IsADirectoryError):
        write(old.parent)
    assert (old.read_bytes(), list(old.parent.iterdir())) == (b"old", [old])


@every_writer
def test_a_pipe_gets_the_bytes(write, old):
    os.mkfifo(pipe := old.with_name("pipe"))
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        write(old)
        assert pipe.is_fifo() and reader.read() == old.read_bytes()


def test_an_interrupted_write_is_private_and_leaves_only_the_old_file(old):
    with pytest.raises(KeyboardInterrupt), open_atomically(old) as file:
        file.write(b"half")
        assert stat.S_IMODE(os.stat(file.name).st_mode) == 0o600
        raise KeyboardInterrupt
    assert (old.read_bytes(), list(old.parent.iterdir())) == (b"old", [old])
