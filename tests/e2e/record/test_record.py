"""Recording a command or a process: what comes back, and what is said."""
import itertools
import os
import re
import resource
import signal

import pytest

from support.live import (MAIN, finish, has_stored_samples, proceed, recording, running,
                          samples_in, suspend, wait_until)
from support.machine import IS_ROOT, ROOT, need_root, paranoia
from support.program import Cairn, capped, share

SUMMARY = (r"cairn: ([\d,]+) samples in .+, 0 lost; "
           r"stacks .+% complete, .+% truncated, .+% broken.*\ncairn: wrote .+ to profile.cairn\n$")


def test_known_shares_come_back_with_whole_stacks(anyone, shares):
    messages = anyone.record("--", shares, 500).stderr
    stacks, info = anyone.stacks(), anyone.json("info")
    for function, expected in (("half", 1 / 2), ("third", 1 / 3), ("sixth", 1 / 6)):
        assert share(stacks, function) == pytest.approx(expected, abs=0.05)
    assert samples_in(stacks, *MAIN, "work", "spin") >= 0.95 * info["samples"]
    assert info["stacks"]["complete"] >= 0.99 * (info["samples"] - info["stacks"]["kernel_only"])
    assert info["events"][0]["weight"] == pytest.approx(500e6, rel=0.25)
    assert int(re.search(SUMMARY, messages)[1]) == info["samples"]


def test_threads_and_children_are_sampled_at_the_rate_given(cairn, shares):
    cairn.record("-F", 2000, "sh", "-c", f"{shares} 100 2 && {shares} 100")
    counts = [p["samples"] for p in cairn.json("info")["processes"] if p["name"] == "shares"]
    assert sorted(counts) == [pytest.approx(200, rel=0.3), pytest.approx(400, rel=0.3)]


def test_kernel_frames_sit_on_the_user_stack(cairn):
    need_root()
    cairn.record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50")
    stacks = cairn.stacks()
    assert share(stacks, lambda s: "__libc_start_main" in s and s[-1].endswith("_[k]")) > 0.7


def test_another_event_with_a_period_counts_exactly(cairn, depth):
    cairn.record("-e", "faults", "--period", 1, "--method", "fp", depth, "large", 2000, "main", 0)
    info = cairn.json("info")
    assert (info["events"][0]["unit"], info["lost"]) == ("count", 0)
    pages = 2000 * 1040 / resource.getpagesize()
    assert samples_in(cairn.stacks(), "large") == pytest.approx(pages, rel=0.05)


def test_attaching_samples_a_running_process_until_it_exits(unprivileged, worker):
    with running(worker, 200, "wait", **unprivileged.identity) as target:
        with recording(unprivileged, "-p", target.pid) as recorder:
            proceed(target)
            finish(recorder)
    assert samples_in(unprivileged.stacks(), "named", *MAIN, "work") > 140


def test_several_processes_are_sampled_once_each(cairn, worker):
    with running(worker, 100, "wait") as one, running(worker, 100, "wait") as other:
        with recording(cairn, "-p", f"{one.pid},{other.pid},{one.pid}") as recorder:
            proceed(one)
            one.wait()
            proceed(other)
            finish(recorder)
    found = {process["pid"]: process["samples"] for process in cairn.json("info")["processes"]}
    assert found == {one.pid: pytest.approx(100, rel=0.4), other.pid: pytest.approx(100, rel=0.4)}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_a_named_profile_and_the_target_running(cairn, worker, ending):
    with running(worker, 60000, "wait") as target:
        with recording(cairn, "-p", target.pid) as recorder:
            proceed(target)
            wait_until(lambda: has_stored_samples(cairn))
            recorder.send_signal(ending)
            finish(recorder, -ending if ending == signal.SIGKILL else 0)
        assert target.poll() is None
    assert share(cairn.stacks(), "work") > 0.5
    assert ("warning" in cairn.run("info").stderr) == (ending == signal.SIGKILL)


def test_samples_missed_behind_small_rings_are_counted(unprivileged, worker):
    # A user of its own, since all of a user's recordings share one allowance.
    identity = unprivileged.identity
    if identity:
        identity.update(user=61000 + os.getpid() % 1000)
    lock_nothing = capped(resource.RLIMIT_MEMLOCK, 0)
    with running(worker, 300, "wait", **identity) as target:
        with recording(unprivileged, "--period", 10**6, "-p", target.pid,
                       **lock_nothing) as recorder:
            suspend(recorder)
            proceed(target)
            target.wait()
            recorder.send_signal(signal.SIGCONT)
            messages = finish(recorder)
    info = unprivileged.json("info")
    assert 0 < info["samples"] < 100
    assert info["samples"] + info["lost"] == pytest.approx(300, rel=0.25)
    assert "ulimit -l" in messages


def test_too_few_descriptors_are_named_as_the_cause(cairn, worker):

    def record_with(limit):
        return cairn.record("--method", "perf", worker, 50, status=None,
                            **capped(resource.RLIMIT_NOFILE, limit))

    # The first limit that lets it start leaves too little for the program's files.
    results = map(record_with, itertools.count(4 * os.cpu_count() + 4))
    first = next(result for result in results
                 if result.returncode == 0 or "ulimit -n" not in result.stderr)
    assert "broken, since no more files could be opened; raise `ulimit -n`" in first.stderr


def test_privilege_is_mentioned_only_when_it_would_help(unprivileged, shares, life):
    assert "sudo" not in unprivileged.record(shares, 100).stderr
    messages = unprivileged.record(life, "many", 1000, "/bin/true").stderr
    assert len(re.findall("CPU time has no samples.*sudo", messages)) == messages.count("sudo") == 1
    assert "CPU time has no samples" in unprivileged.run("info").stdout


def test_an_earlier_file_is_kept(cairn, folder):
    (folder / "profile.cairn").write_text("earlier")
    cairn.record("true")
    assert (folder / "profile.cairn.old").read_text() == "earlier"
    assert sorted(path.name for path in folder.iterdir()) == ["profile.cairn", "profile.cairn.old"]


def test_the_profile_can_go_down_a_pipe(cairn, shares):
    result = cairn.record("-o", "-", "sh", "-c", f"echo hello; {shares} 100", text=False)
    assert result.stderr.startswith(b"hello\n")
    assert b";half;spin " in cairn.run("export", "-", input=result.stdout, text=False).stdout


def test_the_demo_finds_the_servers_handlers(folder):
    if not IS_ROOT and paranoia() > 2:
        pytest.skip("the demo would ask for a password")
    demo = Cairn(folder)
    (folder / "cairn").symlink_to(demo.path)
    demo.path = ROOT / "examples" / "demo"
    headless = {"PATH": os.environ["PATH"], "TMPDIR": str(folder)}
    roots = demo.run(folder, 2, env=headless).stdout.split(" roots ")[1]
    assert all(f"handle_{name}" in roots for name in ("get", "put", "search", "top"))


def test_the_demos_stacks_are_whole_without_privilege_too(unprivileged, example_server):
    unprivileged.record("--", example_server, 1)
    assert share(unprivileged.stacks("--ignore", "[not sampled]"), "_start") > 0.95
