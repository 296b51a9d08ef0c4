"""A saved file is replaced in one step, keeps what it was given, and shows any damage."""

import json
import os
import stat
import sys

import pytest

import streameval as se
from streameval.core import files
from tests.checks import fed, state_of

MAE = fed(se.MAE(), [1.25, 7], [0, 3])
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and pipes")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "state.json").write_text("old")
    return tmp_path / "state.json"


def test_every_flipped_bit_is_refused(path):
    MAE.save(path)
    whole = path.read_bytes()
    for bit in range(8 * len(whole)):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"state\.json"):
            se.load(path)


def test_the_file_is_json_and_may_gain_a_line_ending(path):
    MAE.save(path)
    path.write_bytes(path.read_bytes() + b"\r\n")
    for loaded in se.load(path), se.from_state_dict(json.loads(path.read_text())):
        assert state_of(loaded) == state_of(MAE)


def test_a_state_dict_written_out_by_hand_loads(path):
    path.write_text(json.dumps(MAE.state_dict(), indent=2, sort_keys=True))
    assert se.load(path).get() == MAE.get()


@posix
@pytest.mark.parametrize("mode", [0o600, 0o666, 0o750])
def test_the_mode_and_the_owner_are_kept(mode, path):
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    MAE.save(path)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )
    assert se.load(path).get() == MAE.get()


@posix
def test_the_time_of_the_file_is_that_of_the_save(path):
    os.utime(path, (0, 0))
    MAE.save(path)
    assert path.stat().st_mtime > 0


def test_a_read_only_file_is_left_as_it_is(path):
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("root may write to any file")
    with pytest.raises(PermissionError, match=r"state\.json"):
        MAE.save(path)
    assert path.read_text() == "old"


@posix
def test_a_link_stays_a_link_and_a_pipe_a_pipe(path):
    link, pipe = path.with_name("link"), path.with_name("pipe")
    link.symlink_to(path)
    MAE.save(link)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        MAE.save(pipe)
        assert reader.read() == path.read_bytes()
    assert link.is_symlink()
    assert stat.S_ISFIFO(pipe.stat().st_mode)


@posix
def test_the_longest_name_is_saved_and_its_folder_is_synced(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    path = tmp_path / ("n" * 255)
    MAE.save(path)
    assert synced == [path.stat().st_ino, tmp_path.stat().st_ino]


def test_an_error_in_the_block_leaves_only_the_old_file(path):
    with pytest.raises(FileNotFoundError, match="absent"), files.writing(path, b"new"):
        MAE.save(path.with_name("absent") / "other.json")
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


def test_a_file_that_a_reader_holds_open_is_tried_again_but_not_for_ever(path, monkeypatch):
    refusals, replace = [1] * 6, os.replace

    def as_on_windows(draft, target):
        if refusals and refusals.pop():
            raise PermissionError(13, "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(files, "RETRIES", (0, 0, 0))
    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(PermissionError, match=r"state\.json"):
        MAE.save(path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
    MAE.save(path)
    assert se.load(path).get() == MAE.get()
