"""Sampling a cgroup, and the temporary one that a command gets."""
import os

import pytest

from support.live import (MAIN, PIPES, await_ready, cgroup_of, finish, proceed, recording, running,
                          samples_in)


def children(cgroup):
    return [path for path in cgroup.iterdir() if path.is_dir()]


def admit(cgroup, pid=0):
    (cgroup / "cgroup.procs").write_text(str(pid))


@pytest.mark.parametrize("spelling", ["folder", "within the hierarchy"])
def test_members_are_sampled_whenever_they_came_and_no_others(cairn, compiled, cgroup, spelling):
    def waiting(name):
        return running(compiled("recording/named.c", f"-DNAME={name}"), 100, "wait", "linger")

    root = next(path for path in cgroup.parents if path.is_mount())
    path = cgroup if spelling == "folder" else f"/{cgroup.relative_to(root)}"
    (cgroup / "nested").mkdir()
    with waiting("original") as early, waiting("second") as late, waiting("impostor") as outsider:
        admit(cgroup / "nested", early.pid)
        with recording(cairn, "--cgroup", path) as recorder:
            admit(cgroup, late.pid)
            for process in (early, late, outsider):
                proceed(process)
                await_ready(process)
            recorder.terminate()
            finish(recorder)
    assert {process["pid"] for process in cairn.json("info")["processes"]} == {early.pid, late.pid}
    assert all(samples_in(cairn.stacks(), *MAIN, name) > 60 for name in ("original", "second"))


def test_a_cgroup_needs_privilege(unprivileged, cgroup):
    assert "perf_event_paranoid" in unprivileged.refusal("record", "--cgroup", cgroup, "-d", 1)


def test_what_outlives_the_command_goes_back(cairn, cgroup):
    script = "exec 3<&0; cat <&3 >/dev/null 2>&1 & echo $!; read line <&3"
    inside = {"preexec_fn": lambda: admit(cgroup)}
    with recording(cairn, "sh", "-c", script, **inside, **PIPES) as recorder:
        survivor = int(recorder.stdout.readline())
        assert cgroup_of(survivor).parent == cgroup
        recorder.terminate()
        finish(recorder, 143)
        assert cgroup_of(survivor) == cgroup and children(cgroup) == []


def test_the_next_run_sweeps_what_a_killed_one_left_and_no_more(cairn, cgroup):
    inside = {"preexec_fn": lambda: admit(cgroup)}
    with recording(cairn, "sh", "-c", "echo $$; read line", **inside, **PIPES) as recorder:
        command = int(recorder.stdout.readline())
        cairn.record("-o", os.devnull, "true", **inside)
        assert children(cgroup) == [cgroup_of(command)]
        recorder.kill()
        recorder.wait()
        cairn.record("-o", os.devnull, "true", **inside)
        assert cgroup_of(command) == cgroup and children(cgroup) == []


def test_the_command_can_stay_where_it_is(cairn):
    with open("/proc/self/cgroup") as own:
        assert cairn.record("--no-cgroup", "cat", "/proc/self/cgroup").stdout == own.read()
