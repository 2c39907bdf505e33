"""Recordings are closed to other users, whoever writes them."""
import os
import stat
from pathlib import Path

import pytest

from support.intervals import files_of
from support.machine import NOBODY, need_recording, need_root
from support.program import under_sudo

EVERY = "--every", 0.1, "-o", "out", "sleep", 0.15


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(params=["record", "export"])
def write(request, cairn, folder, shares):
    """Writes a recording with samples, where the umask hides nothing."""
    (folder / "in.folded").write_text("main 1\n")
    if request.param == "record":
        need_recording()
    rest = [shares, 30] if request.param == "record" else ["-f", "cairn", "in.folded"]
    return lambda name, **options: cairn.run(request.param, "-o", name, *rest, umask=0, **options)


def test_a_recording_and_the_open_one_that_it_replaces(folder, write):
    write("out")
    assert mode_of(folder / "out") == 0o600
    (folder / "out").chmod(0o666)
    write("out")
    assert mode_of(folder / "out") == mode_of(folder / "out.old") == 0o600


def test_an_open_old_file_that_stays(folder, write):
    write("out.old")
    (folder / "out.old").chmod(0o644)
    write("out")
    assert mode_of(folder / "out.old") == 0o600


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_a_file_that_the_shell_made(folder, write, name):
    with open(folder / "out", "w") as stream:
        (folder / "out").chmod(0o644)
        write(name, stdout=stream)
    assert mode_of(folder / "out") == 0o600


def test_under_sudo_it_is_the_callers(folder, write):
    need_root()
    write("out", env=under_sudo())
    assert (mode_of(folder / "out"), (folder / "out").stat().st_uid) == (0o600, NOBODY)


def test_so_is_the_temporary_page(cairn, folder):
    need_root()
    env = under_sudo(TMPDIR=str(folder))
    page = Path(cairn.run("view", "-", input="main 1\n", env=env, umask=0).stdout.strip())
    assert (mode_of(page), page.stat().st_uid) == (0o600, NOBODY)


def test_an_export_for_others_follows_the_umask(cairn, folder):
    cairn.run("export", "-o", "out.svg", "-", input="main 1\n", umask=0o022)
    assert mode_of(folder / "out.svg") == 0o644


def test_a_file_with_another_name_is_not_closed_unless_it_is_a_recording(cairn, folder):
    (folder / "shared").write_text("for all")
    (folder / "shared").chmod(0o644)
    os.link(folder / "shared", folder / "profile.cairn")
    cairn.record("true")
    assert mode_of(folder / "shared") == 0o644


@pytest.mark.parametrize("before, after, files", [(0o755, 0o700, 0o600), (0o750, 0o750, 0o640),
                                                  (0o1777, 0o1777, 0o600)])
def test_intervals_and_their_folder(cairn, folder, before, after, files):
    cairn.record(*EVERY, umask=0)
    assert (mode_of(folder / "out"), set(map(mode_of, files_of(cairn)))) == (0o700, {0o600})
    (folder / "out").chmod(before)
    for file in files_of(cairn):
        file.chmod(0o644)
    cairn.record(*EVERY, umask=0o027)
    assert (mode_of(folder / "out"), set(map(mode_of, files_of(cairn)))) == (after, {files})


def test_a_folder_with_another_use_stays_open(cairn, folder):
    (folder / "out").mkdir()
    (folder / "out/notes").touch()
    (folder / "out").chmod(0o755)
    cairn.record(*EVERY, umask=0)
    assert (mode_of(folder / "out"), set(map(mode_of, files_of(cairn)))) == (0o755, {0o600})
