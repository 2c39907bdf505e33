"""Sampling a cgroup, and leaving a command in its own."""
import pytest

from support.live import MAIN, await_ready, finish, proceed, recording, running, samples_in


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


@pytest.mark.parametrize("options", [[], ["--no-cgroup"], ["--wall"]])
def test_the_command_stays_where_it_is(cairn, options):
    with open("/proc/self/cgroup") as own:
        assert cairn.record(*options, "cat", "/proc/self/cgroup").stdout == own.read()


def test_a_command_is_followed_into_another_cgroup(cairn, compiled, cgroup):
    before, after = (compiled("recording/named.c", f"-DNAME={name}") for name in ("first", "other"))
    cairn.record("sh", "-c", f"{before} 80; echo $$ >{cgroup}/cgroup.procs; {after} 600; :")
    assert samples_in(cairn.stacks(), *MAIN, "first") == pytest.approx(80, rel=0.5)
    assert samples_in(cairn.stacks(), *MAIN, "other") == pytest.approx(600, rel=0.2)
