"""Helpers for tests that record running processes."""
import functools
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support.machine import kernel_release, need_recording, need_root

MAIN = ("_start", "main")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


@contextmanager
def ended_afterwards(process):
    with process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def running(*command, **options):
    """A program that has said "ready", and may be waiting for a line."""
    process = subprocess.Popen(list(map(str, command)), text=True, **PIPES, **options)
    with ended_afterwards(process):
        await_ready(process)
        yield process


@contextmanager
def reserved_port():
    """One of loopback's, for a server that sets SO_REUSEADDR. No other socket is given it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def suspend(process):
    """Returns once all of its threads have stopped."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOWAIT)


def open_files(process):
    """What its descriptors lead to, but for those that close meanwhile."""
    paths = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            paths.append(os.readlink(link))
    return paths


def only_child(process):
    return int(subprocess.check_output(["pgrep", "-P", str(process.pid)]))


def await_ready(process):
    assert process.stdout.readline() == "ready\n"


def proceed(process):
    process.stdin.write("\n")
    process.stdin.flush()


@contextmanager
def recording(cairn, *arguments, **options):
    """A recorder that has begun to sample into a new profile.cairn."""
    need_recording(cairn.privileged)
    options = {"stderr": subprocess.PIPE, "text": True, **options}
    with ended_afterwards(cairn.start("record", *arguments, **options)) as recorder:
        wait_until(lambda: (cairn.folder / "profile.cairn").exists() or recorder.poll() is not None)
        yield recorder


def finish(recorder, status=0):
    """Its messages, once it has exited."""
    messages = recorder.stderr.read()
    assert recorder.wait() == status, messages
    return messages


def has_stored_samples(cairn, *files):
    return cairn.run("info", *files, status=None).returncode == 0


def passes_through(stack, *frames):
    """Whether the stack has these frames in this order, with or without others between them."""
    rest = iter(stack)
    return all(frame in rest for frame in frames)


def samples_in(stacks, *frames):
    return sum(count for stack, count in stacks.items() if passes_through(stack, *frames))


@functools.cache
def try_bpf(program):
    command = [program, "record", "--method", "bpf", "-o", os.devnull, "true"]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def need_bpf(cairn):
    """Only what the machine or the build lacks is a reason to skip: a refused program is not."""
    need_root()
    result = try_bpf(cairn.path)
    if re.search("BPF needs|built without BPF", result.stderr):
        pytest.skip(result.stderr)
    if kernel_release() < (5, 17):
        pytest.skip("the method bpf needs Linux 5.17")
    assert result.returncode == 0, result.stderr


def cgroup_of(pid="self"):
    """Its folder, in the hierarchy that perf events follow."""
    rows = [line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines()]
    paths = {controller: path for _, names, path in rows for controller in names.split(",")}
    for controller, mount in (("perf_event", "perf_event"), ("", "unified"), ("", ".")):
        root = Path("/sys/fs/cgroup", mount)
        if controller in paths and (root / "cgroup.procs").exists():
            return root / paths[controller].lstrip("/")
    pytest.skip("no cgroup file system is mounted")


def need_cgroups():
    need_root()
    if not os.access(cgroup_of(), os.W_OK):
        pytest.skip("cgroups are read-only here")


def need_namespaces():
    need_root()
    if subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "true"]).returncode:
        pytest.skip("namespaces are forbidden here")
