"""A recording that cannot be made says why in one line, and harms no earlier one."""
import errno
import os
import re
import resource
import subprocess

import pytest

from support.live import need_namespaces, running
from support.machine import need_recording, need_root, paranoia
from support.program import capped, share

NO_SUCH_PID = 2 ** 22 + 1


@pytest.fixture(autouse=True)
def earlier_files_stay(folder):
    need_recording()
    files = {folder / "profile.cairn": "earlier", folder / "profile.cairn.old": "earliest"}
    for path, text in files.items():
        path.write_text(text)
        path.chmod(0o666)
    yield
    assert {path: path.read_text() for path in files} == files
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("arguments, status, words", [
    ("no-such-command", 127, "no-such-command: command not found; check"),
    ("/etc/passwd", 126, "/etc/passwd: Permission denied; check"),
    (f"-p {NO_SUCH_PID}", 1, f"no process {NO_SUCH_PID}; check"),
    ("--cgroup /no/such/group", 1, "cgroup"),
    ("-o missing/p.cairn touch ran", 125, "missing/p.cairn: No such file or directory; check"),
    ("-o /dev/full touch ran", 125, "No space left on device; free"),
    ("--user no-such-user touch ran", 125, "no user 'no-such-user'"),
    ("-e bogus touch ran", 2, "unknown event 'bogus'; use one of cpu-clock"),
    ("-e cpu-clock:z touch ran", 2, "'z' are no modifiers"),
    ("-e no_pmu/event=1/ touch ran", 125, "no PMU 'no_pmu'"),
    ("-F 0 touch ran", 2, "0"),
    ("-F 5000000 touch ran", 2, "use at most 100000"),
    ("-F 99 --period 5 touch ran", 2, "give one of them"),
    ("-p 1x", 2, "not a list of PIDs"),
    ("", 2, "nothing to record"),
    (f"-p {NO_SUCH_PID} touch ran", 2, "more than one target"),
    ("--gdb ./socket", 2, "add --elf"),
    ("--pc-only touch ran", 2, "add --gdb"),
])
def test_bad_input(cairn, arguments, status, words):
    assert words in cairn.refusal("record", *arguments.split(), status=status)


def test_a_counter_that_the_machine_lacks(cairn):
    result = cairn.run("record", "-e", "cycles", "-o", os.devnull, "true", status=None)
    if result.returncode == 0:
        pytest.skip("this machine has hardware counters")
    assert result.returncode == 125 and "no such counter; use cpu-clock" in result.stderr


def test_another_users_process(unprivileged, compiled):
    need_root()
    need_recording(privileged=False)
    with running(compiled("recording/named.c", "-DNAME=original"), 0, "wait") as target:
        line = unprivileged.refusal("record", "-p", target.pid)
    assert f"process {target.pid}: permission denied; use sudo" in line


def test_a_proc_of_another_pid_namespace(cairn):
    need_namespaces()
    cairn.path, program = "unshare", cairn.path
    assert "/proc is not that of" in cairn.refusal("--pid", "--fork", program, "record", "-p", 1)


@pytest.mark.parametrize("options", ["--method bpf", "--user root", "-e context-switches"])
def test_what_needs_privilege(unprivileged, options):
    if paranoia() != 2:
        pytest.skip("perf_event_paranoid is not 2")
    line = unprivileged.refusal("record", *options.split(), "touch", "ran", status=125)
    assert "sudo" in line or "root" in line or "without BPF" in line


def under_seccomp(cairn, compiled, call, code, *arguments):
    command = [compiled("recording/forbid_call.c"), call, code, cairn.path, "record", *arguments]
    return subprocess.run(list(map(str, command)), cwd=cairn.folder, capture_output=True, text=True)


@pytest.mark.parametrize("code", [errno.EACCES, errno.EPERM, errno.ENOSYS])
def test_forbidden_perf_events_name_the_cause(cairn, compiled, code):
    """Docker's profile gives EPERM, and Podman's that or ENOSYS."""
    result = under_seccomp(cairn, compiled, "perf", code, "touch", "ran")
    assert result.returncode == 125 and result.stderr.count("\n") == 1
    is_hidden = code == errno.ENOSYS
    assert ("a seccomp filter hides" if is_hidden else
            f"kernel.perf_event_paranoid is {paranoia()}; ") in result.stderr
    assert ("Podman with --cap-add PERFMON,SYS_ADMIN" in result.stderr) == \
        (is_hidden or paranoia() <= 2)


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOSYS])
def test_forbidden_bpf_leaves_the_method_perf(cairn, compiled, shares, code):
    need_recording()
    result = under_seccomp(cairn, compiled, "bpf", code, "-o", "new.cairn", shares, 100)
    assert result.returncode == 0, result.stderr
    assert re.search(r"^Method +perf$", cairn.run("info", "new.cairn").stdout, re.M)
    assert share(cairn.stacks("new.cairn"), "spin") > 0.5


def test_a_disk_that_fills_keeps_what_was_stored_and_the_command(cairn, shares, folder):
    # The command runs until the message has been written.
    script = f"until test -s messages; do {shares} 100; done; touch finished"
    with open(folder / "messages", "w") as messages:
        cairn.run("record", "-o", "filled.cairn", "sh", "-c", script, status=125, stderr=messages,
                  **capped(resource.RLIMIT_FSIZE, 12288))
    (line,) = (folder / "messages").read_text().splitlines()
    assert "cannot write filled.cairn" in line and (folder / "finished").exists()
    assert share(cairn.stacks("filled.cairn"), "spin") > 0.5
