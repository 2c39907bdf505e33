"""record --every and --keep, and reading the folder that they make."""
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support.intervals import await_files, continuous, files_of, iso, read_interval
from support.live import (MAIN, ended_afterwards, finish, has_stored_samples, need_namespaces,
                          open_files, proceed, running, samples_in, wait_until)
from support.machine import NOBODY, need_root
from support.program import Cairn, under_sudo

MS = 10**6
OLD = "out/20200101T00000{}.000Z_1s.cairn"


@pytest.fixture
def busy(worker):
    with ended_afterwards(subprocess.Popen([worker, "1e6"])) as process:
        yield process


@pytest.fixture(scope="module")
def recorded(module_folder, worker):
    cairn = Cairn(module_folder)
    with ended_afterwards(subprocess.Popen([worker, "1e6"])) as process:
        said = cairn.record("--every", 0.25, "-d", 4, "-o", "out", "-p", process.pid).stderr
    return cairn, [read_interval(file) for file in files_of(cairn)], said


@pytest.fixture
def copied(cairn, recorded):
    shutil.copytree(recorded[0].folder / "out", cairn.folder / "out",
                    ignore=shutil.ignore_patterns(".cairn-*"))  # other tests leave summaries
    return files_of(cairn)


def end(recorder):
    recorder.terminate()
    return finish(recorder)


def test_intervals_meet_and_hold_their_own_samples(recorded):
    cairn, intervals, said = recorded
    assert [each.end - each.start for each in intervals] == [250 * MS] * 16
    assert [each.end for each in intervals[:-1]] == [each.start for each in intervals[1:]]
    assert all(each.start <= at < each.end for each in intervals[:-1] for at in each.times)
    assert [file.name for file in files_of(cairn)] == [
        re.sub("[-:]", "", iso(each.start))[:19] + "Z_250ms.cairn" for each in intervals]
    total = sum(len(each.times) for each in intervals)
    assert f"cairn: {total:,} samples in 4.00 s" in said and " in 16 files to out\n" in said


def test_each_is_whole_and_named_and_they_add_up(recorded):
    cairn = recorded[0]
    parts = [cairn.json("info", file) for file in files_of(cairn)]
    whole = cairn.json("info", "out")
    for key in ("weight", "counted"):
        assert sum(part["events"][0].get(key, 0) for part in parts) == whole["events"][0][key]
    assert whole["events"][0]["weight"] == pytest.approx(whole["events"][0]["counted"], rel=0.2)
    assert len(whole["processes"]) == 1 and cairn.run("info", "out").stderr == ""
    stacks = sum((cairn.stacks(file) for file in files_of(cairn)), Counter())
    assert stacks == cairn.stacks("out")
    assert samples_in(stacks, *MAIN, "work") > 0.95 * whole["samples"]
    assert re.search(r"^Method +\w", cairn.run("info", files_of(cairn)[-1]).stdout, re.M)


def chains_in(samples, module):
    """The frames at each address that was looked up, innermost first."""
    for sample in samples:
        chain, is_return = [], False
        for frame in (frame for frame in sample["frames"] if frame["kind"] == "user"):
            chain.append((frame["name"], frame.get("line")))
            if not frame["inlined"]:
                if frame["module"] == module:
                    yield int(frame["address"], 16) - is_return, tuple(chain)
                chain, is_return = [], True


def test_remembered_lines_are_those_that_a_fresh_look_gives(cairn, compiled):
    churn = compiled("recording/churn.c")
    cairn.record("--every", 0.1, "-o", "out", churn, 1, 0, 0, 1)
    samples = cairn.json("samples", "out")["samples"]
    libc = re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    for binary in (churn, Path(libc)):
        chains = sorted(set(chains_in(samples, binary.name)))
        addresses = "".join(f"{address:x}\n" for address, _ in chains)
        fresh = cairn.json("symbols", binary, "--at", input=addresses)
        assert len(chains) >= 3 and [chain for _, chain in chains] == [
            tuple((frame["name"], frame.get("line") or None) for frame in row["frames"])
            for row in fresh]


def test_clock_times_select_across_files(recorded):
    cairn, intervals, _ = recorded
    start, stop = intervals[6].start + 100 * MS, intervals[9].start + 50 * MS
    wanted = sum(start <= at < stop for each in intervals for at in each.times)
    for since, to in ((iso(start), iso(stop)), (iso(start)[11:], iso(stop)[11:]), ("1.6s", "2.3s")):
        assert cairn.json("info", "out", "--from", since, "--to", to)["samples"] == wanted
    everything = cairn.json("info", "out", "--from", "2 hours ago", "--to", "now")["samples"]
    assert everything == sum(len(each.times) for each in intervals)
    for time_ago in ("2h ago", "90 mins ago"):
        assert cairn.json("info", "out", "--to", time_ago)["samples"] == 0


def test_a_range_that_misses_is_told_the_local_time_of_the_start(recorded):
    cairn, intervals, _ = recorded
    said = cairn.run("info", "out", "--to", "2h ago", env={**os.environ, "TZ": "TEST-2"}).stderr
    local = iso(intervals[0].start + 2 * 3600 * 10**9)[:19]
    assert f"lasts 4.00 s from {local}+0200" in said


def test_a_damaged_interval_is_left_out_and_one_out_of_range_is_not_read(cairn, recorded, copied):
    copied[12].write_bytes(copied[12].read_bytes()[:200] + bytes(4096))
    result = cairn.run("export", "--count", "out")
    assert re.fullmatch(f"cairn: .*left out: out/{copied[12].name}: damaged.*\n", result.stderr)
    assert sum(cairn.stacks("out").values()) == sum(
        len(each.times) for index, each in enumerate(recorded[1]) if index != 12)
    assert cairn.run("info", "out", "--from", 0.3, "--to", 1).stderr == ""


def test_what_else_is_in_the_folder_is_not_read(cairn, folder, copied):
    stacks = cairn.stacks("out")
    (folder / "out/.push-0").mkdir()
    (folder / "out/folder.cairn").mkdir()
    (folder / "out/notes.txt").write_text("main 1\n")
    assert cairn.run("info", "out").stderr == ""
    shutil.copy(copied[3], folder / "out/incident.cairn")
    assert "only its intervals are read, not incident.cairn" in cairn.run("info", "out").stderr
    assert cairn.stacks("out") == stacks


def test_keep_deletes_old_intervals_and_nothing_else(cairn, folder, copied, busy):
    copied[0].rename(folder / OLD.format(0))
    copied[1].rename(folder / "out/incident.cairn")
    cairn.run("export", "-o", OLD.format(1), copied[2])
    (folder / OLD.format(2)).write_text("not a profile")
    (folder / OLD.format(3)).symlink_to(copied[3].rename(folder / "elsewhere.cairn"))
    (folder / OLD.format(4)).mkdir()
    os.mkfifo(folder / OLD.format(5))
    before = set(folder.rglob("*"))
    options = "--every", 1, "-d", 0.1, "-o", "out", "-p", busy.pid, "--keep", "1d"
    cairn.record(*options)
    assert before - set(folder.rglob("*")) == {folder / OLD.format(0)}
    cairn.record(*options, "--keep", "1K")
    assert before - set(folder.rglob("*")) == {folder / OLD.format(0), copied[2], *copied[4:]}
    assert len(set(folder.rglob("*")) - before) == 1


@pytest.mark.parametrize("bound, is_kept", [("37M", True), ("6MiB", True), ("6MB", True),
                                            ("10m", False)])
def test_a_capital_m_is_a_size_and_a_small_one_minutes(cairn, folder, copied, busy, bound, is_kept):
    old = copied[0].rename(folder / OLD.format(0))
    cairn.record("--every", 1, "-d", 0.1, "-o", "out", "-p", busy.pid, "--keep", bound)
    assert old.exists() == is_kept


def test_keep_bounds_the_size_and_the_age(cairn, folder, busy):
    cairn.record("--every", 0.1, "-d", 1.5, "--keep", "8K", "-o", "out", "-p", busy.pid)
    sizes = [file.stat().st_size for file in files_of(cairn)]
    assert len(sizes) < 15 and (len(sizes) == 1 or sum(sizes) <= 8192)
    assert sum(sizes) > 8192 / 3
    began = time.time_ns()
    cairn.record("--every", 0.1, "-d", 1.5, "--keep", "1s", "-o", "out", "-p", busy.pid)
    assert began + 399 * MS < read_interval(files_of(cairn)[0]).start
    assert read_interval(files_of(cairn)[0]).start < time.time_ns() - 900 * MS


def test_a_folder_can_be_read_while_it_is_written_and_trimmed(cairn, busy):
    with continuous(cairn, "--keep", "30K", "-p", busy.pid, every=0.1) as recorder:
        wait_until(lambda: has_stored_samples(cairn, "out"))
        first = files_of(cairn)[0]
        while first.exists():
            for limits in ((), ("--from", "1s ago")):
                said = cairn.run("info", "out", *limits).stderr
                assert all(re.search("still being written|no sample matches", line)
                           for line in said.splitlines()), said
        end(recorder)


def test_sigterm_finishes_the_file_and_sigkill_leaves_one_to_go_on_from(cairn, busy):
    with continuous(cairn, "-p", busy.pid, every=3600) as recorder:
        refusal = cairn.refusal("record", "--every", 1, "-o", "out", "-p", busy.pid)
        assert "another recording" in refusal
        wait_until(lambda: has_stored_samples(cairn, "out"))
        recorder.send_signal(signal.SIGKILL)
    killed = samples_in(cairn.stacks("out"), *MAIN, "work")
    assert killed and "cut short" in cairn.run("info", "out").stderr
    with continuous(cairn, "-p", busy.pid, every=3600) as recorder:
        wait_until(lambda: has_stored_samples(cairn, files_of(cairn)[1]))
        end(recorder)
    assert cairn.run("info", files_of(cairn)[1]).stderr == ""
    assert samples_in(cairn.stacks("out"), *MAIN, "work") > killed
    assert len(os.listdir(cairn.folder / "out")) == 2


def test_after_a_full_disk_it_goes_on_and_counts_what_it_lost(cairn, busy):
    with continuous(cairn, "-p", busy.pid) as recorder:
        limits = resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        assert "each interval tries again" in recorder.stderr.readline()
        tries = set()
        wait_until(lambda: tries.add((cairn.folder / "out").stat().st_ctime_ns) or len(tries) > 5)
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, limits)
        await_files(cairn, 2)
        said = end(recorder)
    assert "tries again" not in said and "out can be written again" in said
    info = cairn.json("info", "out")
    assert info["lost"] and f"cairn: {info['samples'] + info['lost']:,} samples" in said


def test_a_recorder_that_restarts_on_a_full_disk_goes_on_too(cairn, folder, busy):
    need_namespaces()
    (folder / "out").mkdir()
    record = f"{cairn.path} record --every 0.2 -o out -p {busy.pid}"
    script = (f"mount -t tmpfs -o size=1M none out && {record} -q -d 0.1 || exit;"
              f"cat /dev/zero >out/filling 2>&-; exec {record}")
    with ended_afterwards(subprocess.Popen(["unshare", "--mount", "sh", "-c", script], cwd=folder,
                                           stderr=subprocess.PIPE, text=True)) as recorder:
        assert re.search("No space left.*each interval tries again", recorder.stderr.readline())
        inside = Cairn(Path(f"/proc/{recorder.pid}/root{folder}"))
        disk = os.open(inside.folder / "out", os.O_RDONLY)  # keeps the files after the recorder
        tries = set()
        wait_until(lambda: tries.add(os.stat(disk).st_ctime_ns) or len(tries) > 3)
        os.unlink("filling", dir_fd=disk)
        await_files(inside, 2)
        said = end(recorder)
    assert "tries again" not in said and "out can be written again" in said
    info = cairn.json("info", f"/dev/fd/{disk}", pass_fds=[disk])
    os.close(disk)
    assert info["lost"] and info["samples"]


def test_a_folder_that_cannot_be_written_is_refused_at_once(unprivileged, folder):
    (folder / "out").mkdir(0o555)
    line = unprivileged.refusal("record", "--every", 1, "-o", "out", "true", status=125)
    assert "cannot write in out: Permission denied" in line


def test_a_folder_that_is_removed_is_made_again(cairn, folder, busy):
    with continuous(cairn, "-p", busy.pid, every=0.5) as recorder:
        wait_until(lambda: shutil.rmtree(folder / "out", True) or not (folder / "out").exists())
        await_files(cairn, 2)
        end(recorder)
    assert samples_in(cairn.stacks("out"), *MAIN, "work")


@pytest.mark.unsanitized
@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_step_of_the_wall_clock_starts_an_interval(cairn, folder, compiled, worker, step_s):
    shim = compiled("recording/stepped_clock.c", "-shared", "-fPIC")
    with continuous(cairn, "env", "-u", "LD_PRELOAD", worker, 1e6, every=1000,
                    env={**os.environ, "LD_PRELOAD": str(shim)}) as recorder:
        wait_until(lambda: has_stored_samples(cairn, "out"))
        first, = files_of(cairn)
        (folder / "step").symlink_to(str(step_s))
        wait_until(lambda: len(files_of(cairn)) == 2)
        second, = set(files_of(cairn)) - {first}
        wait_until(lambda: has_stored_samples(cairn, second))
        recorder.terminate()
        finish(recorder, 143)
    gap = read_interval(second).start - read_interval(first).end
    assert gap == pytest.approx(step_s * 10**9, abs=20 * MS)
    rows = [row for row in cairn.json("info", "out")["processes"] if row["name"] == "named"]
    assert len(rows) == (1 if step_s > 0 else 2)


def test_under_sudo_the_caller_owns_the_folder_and_its_files(cairn, folder):
    need_root()
    cairn.record("--every", 0.1, "--keep", "1d", "-o", "out", "sleep", 0.25, env=under_sudo())
    assert len(files_of(cairn)) >= 3
    assert {path.stat().st_uid for path in (folder / "out", *files_of(cairn))} == {NOBODY}


def held_by(recorder, name):
    return any(name in path for path in open_files(recorder))


def test_deleted_binaries_are_named_and_then_let_go(cairn, folder, compiled, worker):
    with running(compiled("recording/churn.c"), 1, 50, 5, cwd=folder) as churn, \
            running(worker, 1, "wait") as keeper, \
            continuous(cairn, "-p", f"{churn.pid},{keeper.pid}", every=0.1) as recorder:
        proceed(churn)
        wait_until(lambda: held_by(recorder, "visitor"))
        churn.wait()
        wait_until(lambda: not held_by(recorder, "visitor"))
        end(recorder)
    assert samples_in(cairn.stacks("out"), *MAIN, "visit", "sort_numbers_[i]") > 10


def test_a_process_that_exits_outside_the_cgroup_is_forgotten(cairn, folder, worker, cgroup):
    with running(shutil.copy(worker, folder / "leaver"), 1, "wait") as leaver:
        (cgroup / "cgroup.procs").write_text(str(leaver.pid))
        with continuous(cairn, "--cgroup", cgroup, every=0.1) as recorder:
            wait_until(lambda: held_by(recorder, "leaver"))
            (cgroup.parent / "cgroup.procs").write_text(str(leaver.pid))
            leaver.kill()
            leaver.wait()
            (folder / "leaver").unlink()
            wait_until(lambda: not held_by(recorder, "leaver"))
            end(recorder)


@pytest.mark.parametrize("options, status, words", [
    (["--every", 1], 2, "add -o DIR"),
    (["--every", 1, "-o", "-"], 2, "-o DIR"),
    (["--every", 0.01, "-o", "out"], 2, "too short"),
    (["--keep", "1d"], 2, "add --every"),
    (["--every", 1, "-o", "out", "--keep", 10], 2, "no age or size"),
    (["--every", 1, "-o", "out", "--keep", "0s"], 2, "no age or size"),
    (["--every", 1, "-o", "out", "--keep", "6M"], 2, "write 6MiB for a size, or 180d for months"),
    (["--every", 1, "-o", "out", "--keep", "36M"], 2, "36MiB for a size, or 1080d"),
    (["--every", 1, "-o", "out", "--keep", "1.5M"], 2, "1.5MiB for a size, or 45d"),
    (["--every", 1, "-o", os.devnull], 1, "is no folder"),
])
def test_wrong_calls(cairn, options, status, words):
    assert words in cairn.refusal("record", *options, "-p", os.getpid(), status=status)
