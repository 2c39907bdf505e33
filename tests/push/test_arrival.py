"""What `cairn record --push` sends, and under which labels."""
import os
import re
import signal
import socket
import subprocess
import time

import pytest

from rigs.mock_server import MockServer
from rigs.pyroscope import environment
from support.firmware import example, snapshot
from support.live import ended_afterwards, need_namespaces, proceed, running, wait_until
from support.machine import BUILD
from support.pushing import push, push_refusal, pushing, queued, stop, stored_samples


def test_every_interval_arrives_with_the_weights_of_the_folder(cairn, server, shares):
    messages = push(cairn, server.url, "--every", 0.2, "--", shares, 600).stderr
    info = cairn.json("info", "out")
    assert len(server.intervals()) >= 3 and not queued(cairn)
    assert f"pushed {len(server.requests)} requests to {server.url}\n" in messages
    assert server.total() == info["samples"]
    assert server.total("cpu/nanoseconds") == info["events"][0]["weight"]
    for arrival in server.profiles:
        assert arrival.types[-1] == "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
        assert arrival.labels == {
            "__name__": "process_cpu", "service_name": "shares", "host": socket.gethostname()}

    merged = [arrival.path for arrival in server.profiles[1:]]
    top = server.profiles[0].report("-top", "-sample_index=samples", *merged)
    stacks = cairn.stacks("out")
    for name in ("half", "third", "sixth"):
        arrived = int(re.search(rf"(\d+) +\S+% +{name}\b", top)[1])
        assert arrived == sum(count for stack, count in stacks.items() if name in stack)


def test_push_alone_leaves_no_file_but_an_empty_queue(unprivileged, folder, server, shares):
    (folder / "home").mkdir(mode=0o777)
    (folder / "home").chmod(0o777)
    before = set(folder.iterdir())
    result = unprivileged.record("--push", server.url, "--", shares, 100,
                                 env=environment(HOME=str(folder / "home")))
    assert set(folder.iterdir()) == before and "wrote" not in result.stderr
    [queue] = (folder / "home/.local/state/cairn").iterdir()
    assert not list(queue.iterdir())
    top = server.profiles[0].report("-top", "-nodefraction=0", "-sample_index=samples")
    sampled = server.total() - sum(map(int, re.findall(r"(\d+) +\S+% +\[not sampled\]", top)))
    assert f"cairn: {sampled:,} samples" in result.stderr


def test_labels_replace_the_defaults_and_stay_text(cairn, server, shares):
    labels = ["service_name=checkout", "host=", "zone=old", 'zone=a="b"\\\n\udcff é']
    push(cairn, server.url, *(f"--label={label}" for label in labels), "--", shares, 100)
    expected = {"service_name": "checkout", "zone": 'a="b"\\\\x0a\\xff é'}
    assert server.profiles[0].labels == {"__name__": "process_cpu", **expected}
    assert cairn.json("info", "out")["labels"] == expected


def test_labels_are_stored_without_a_server(cairn):
    cairn.record("--label", "build=41", "--label", "git-sha=a-b", "--", "true")
    assert cairn.json("info")["labels"] == {"build": "41", "git_sha": "a-b"}


def test_as_many_labels_as_the_server_takes(cairn, server, shares):
    labels = [f"--label=k{number}=v" for number in range(27)]
    assert "limit is 26" in push_refusal(cairn, server.url, *labels, status=2)
    push(cairn, server.url, *labels[1:], "--", shares, 100)
    assert {len(series) for series in server.profiles[0].series} == {30}


@pytest.mark.parametrize("label, cause", [
    ("zone", "not KEY=VALUE"), ("=x", "not a label's name"), ("a b=x", "not a label's name"),
    ("1a=x", "not a label's name"), ("__name__=x", "server's own"),
    ("service_name=", "cannot be empty"), pytest.param("a=" + "x" * 2049, "2048", id="long"),
])
def test_a_label_that_the_server_would_refuse_is_a_wrong_call(cairn, server, label, cause):
    assert cause in push_refusal(cairn, server.url, "--label", label, status=2)


def test_another_event_has_its_own_type(cairn, server):
    push(cairn, server.url, "-e", "page-faults", "--period", 2, "--", "sh", "-c", "ls; ls")
    weight = cairn.json("info", "out")["events"][0]["weight"]
    assert server.total("page_faults/count", "page_faults") == weight > 0


def test_waiting_is_in_the_wall_type_and_not_in_the_cpu_type(cairn, server, shares):
    push(cairn, server.url, "--wall", "--every", 0.4, "--", "sh", "-c", f"sleep 0.4; {shares} 100")
    running, waiting, _wakeups = (event["weight"] for event in cairn.json("info", "out")["events"])
    assert server.total("cpu/nanoseconds") == running > 0
    assert server.total("wall/nanoseconds", "wall") == running + waiting > running
    assert {arrival.types[-1] for arrival in server.profiles} == {
        "process_cpu:cpu:nanoseconds:cpu:nanoseconds", "wall:wall:nanoseconds:wall:nanoseconds"}


@pytest.fixture
def units(shares, cgroup):
    """A slice with a process in a service, and one in a scope."""
    top = cgroup / "test.slice"
    service, scope = top / "web@1.service", top / "login.scope"
    for path in (top, service, scope):
        path.mkdir()
    with ended_afterwards(subprocess.Popen([shares, "600000"])) as first, \
            ended_afterwards(subprocess.Popen([shares, "600000"])) as second:
        (service / "cgroup.procs").write_text(str(first.pid))
        (scope / "cgroup.procs").write_text(str(second.pid))
        yield top, first.pid, second.pid


@pytest.mark.slow
def test_the_service_is_the_unit_or_else_the_process(cairn, server, units):
    top, in_service, in_scope = units
    for target, services in [
        (("--cgroup", top), {"web", "shares"}),
        (("--cgroup", f"{top}/web@1.service/"), {"web"}),
        (("--cgroup", top / "login.scope"), {"login.scope"}),
        (("-p", in_service), {"web"}),
        (("-p", in_scope), {"shares"}),
    ]:
        server.profiles.clear()
        push(cairn, server.url, "-d", 0.3, *target)
        assert {arrival.labels["service_name"] for arrival in server.profiles} == services


def end(pid):
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def test_a_process_keeps_its_service_in_the_interval_of_its_exit(cairn, server, units):
    top, in_service, in_scope = units
    end(in_scope)
    with pushing(cairn, server.url, None, "--cgroup", top) as recorder:
        wait_until(lambda: server.profiles)
        time.sleep(0.1)  # into the next interval
        end(in_service)
        stop(recorder)
    assert {arrival.labels["service_name"] for arrival in server.profiles} == {"web"}


def test_a_process_has_its_service_though_its_parents_were_never_sampled(
        cairn, folder, server, shares, units):
    top, *others = units
    for pid in others:
        end(pid)
    script = f"echo ready; read go; for i in 1 2 3; do ( ({shares} 100; :); :); done; echo; read x"
    with running("sh", "-c", script) as build:
        (top / "web@1.service/cgroup.procs").write_text(str(build.pid))
        with pushing(cairn, server.url, None, "--cgroup", top, "-F", 49, "--every", 60) as recorder:
            wait_until(lambda: list(folder.glob("out/*.cairn")))
            proceed(build)
            build.stdout.readline()
            stop(recorder)
    assert {arrival.labels["service_name"] for arrival in server.profiles} == {"web"}


def test_roots_queue_is_not_in_a_home(cairn, folder, server, shares):
    need_namespaces()
    server.stop()
    (folder / "spool").mkdir()
    script = 'mount --bind spool /var/spool && exec "$@"'
    record = [BUILD / "cairn", "record", "--push", server.url, "--", shares, "100"]
    subprocess.run(["unshare", "--mount", "sh", "-c", script, "sh", *record], cwd=folder,
                   env=environment(HOME=str(folder / "home")), check=True)
    assert len(list(folder.glob("spool/cairn/.push-0-*/*.push"))) == 1
    assert (folder / "spool/cairn").stat().st_mode & 0o077 == 0 and not (folder / "home").exists()


@pytest.mark.extended
def test_firmware_is_a_service_with_the_name_of_its_file(cairn, folder, server):
    elf = example("m3", folder)
    with MockServer(folder, snapshot("m3", elf, folder, "checksum")) as target:
        with pushing(cairn, server.url, None, "--gdb", target.address, "--elf", elf) as recorder:
            wait_until(lambda: len(server.profiles) >= 2)
            stop(recorder)
    assert server.totals("service_name") == {"m3.elf": stored_samples(cairn)}
    assert "checksum" in server.profiles[0].report("-top")


@pytest.mark.unsanitized
def test_libcurl_is_loaded_only_for_pushing_and_its_lack_shows_at_once(cairn, folder, server):
    assert "curl" not in subprocess.check_output(["ldd", BUILD / "cairn"], text=True)
    (folder / "libcurl.so.4").write_text("no library")
    line = push_refusal(cairn, server.url, status=125, env={"LD_LIBRARY_PATH": str(folder)})
    assert "install libcurl4" in line


def test_options_for_a_server_need_one(cairn):
    assert "add --push URL" in cairn.refusal("record", "--push-queue", "1M", "true", status=2)


def test_the_heap_arrives_as_memory_with_what_each_interval_holds(cairn, server, compiled):
    program = compiled("heap/allocations.c", "-pthread")
    push(cairn, server.url, "--heap", "--every", 0.2, "--", program, "phases", 50)
    heap = cairn.json("heap", "out")
    found = {}
    for arrival in server.profiles:
        assert (arrival.labels["__name__"] == "memory") == ("__delta__" in arrival.labels)
        for name, total in zip(arrival.types, arrival.totals.values()):
            found.setdefault(name, []).append(total)
    assert {name for name in found if not name.startswith("process_cpu:")} == {
        "memory:alloc_objects:count:space:bytes", "memory:alloc_space:bytes:space:bytes",
        "memory:inuse_objects:count:space:bytes", "memory:inuse_space:bytes:space:bytes"}
    assert sum(found["memory:alloc_space:bytes:space:bytes"]) == heap["alloc_space"]
    live = found["memory:inuse_space:bytes:space:bytes"]
    assert len(live) >= 3 and min(live) > 40 << 20 and live[-1] == heap["inuse_space"]
