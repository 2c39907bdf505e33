"""What `--push` sends by OTLP, and what it makes of the answers."""
import socket
import subprocess

import pytest

from rigs.otlp import ROUTE, samples_of, stacks_of, stacks_of_folded, status, total_of
from support.live import ended_afterwards
from support.pushing import answering, push, push_profile, queued
from support.writers import cairn_file
from support.writers.pprof_files import PprofFile, field, record
from support.writers.scripted import Sample, script_of

ABSENT = 5_000_000  # no PID is this large
CONTAINER, POD = "0123456789abcdef" * 4, "2c48913c-b29f-11e7-9350-020968147796"
TEXT = {"Content-Type": "text/plain"}


def test_every_interval_arrives_once_with_the_stacks_of_the_folder(cairn, receiver, shares):
    receiver.gate = answering(503, times=1)
    push(cairn, receiver.url, "--push-protocol", "otlp", "--every", 0.1, "--label", "k8s.node=n",
         "--", shares, 250)
    assert not queued(cairn) and receiver.requests[0].body == receiver.requests[1].body
    info = cairn.json("info", "out")
    assert total_of(receiver.profiles, "cpu/nanoseconds") == info["events"][0]["weight"]
    assert total_of(receiver.profiles) == info["samples"]
    assert stacks_of(receiver.profiles) == stacks_of_folded(cairn.stacks("out"))
    assert len({profile["id"] for profile in receiver.profiles}) == len(receiver.profiles) >= 4
    assert receiver.profiles[-1]["resource"].items() >= {
        "service.name": "shares", "host.name": socket.gethostname(), "k8s.node": "n",
        "process.executable.name": "shares"}.items()


def test_waiting_and_the_heap_have_the_types_that_others_use(cairn, receiver, compiled):
    program = compiled("heap/allocations.c", "-pthread")
    push(cairn, receiver.url + ROUTE, "--heap", "--wall", "--", program, "phases", 10)
    periods = {profile["type"]: profile["period_type"] for profile in receiver.profiles}
    assert periods.items() >= {
        "cpu/nanoseconds": "cpu/nanoseconds", "off_cpu/nanoseconds": "/",
        "alloc_space/bytes": "space/bytes", "inuse_objects/count": "space/bytes"}.items()
    assert not any("+" in kind for kind in periods)
    heap = cairn.json("heap", "out")
    for event in "alloc_space", "inuse_space":
        assert total_of(receiver.profiles, f"{event}/bytes") == heap[event]


def test_processes_of_one_name_are_one_resource_of_one_request(folder, receiver):
    samples = [Sample(["main"], ABSENT + i, ABSENT + i, "cc" if i else "ld") for i in range(9)]
    push_profile(folder, receiver.url + ROUTE, script_of(samples).encode())
    assert len(receiver.requests) == 1
    assert [(profile["resource"], total_of([profile])) for profile in receiver.profiles
            if profile["type"] == "samples/count"] == [
        ({"service.name": name, "process.executable.name": name}, count)
        for name, count in [("ld", 1), ("cc", 8)]]


def with_plain_objects(data):
    """A recording's objects that are no paths or peers are labels of kind 0."""
    def plain(content):
        return cairn_file.from_rows([(*row[:2], row[2] % 2, *row[3:])
                                     for row in cairn_file.rows(content)])

    return cairn_file.from_chunks((kind, plain(content) if kind == cairn_file.LABELS else content)
                                  for kind, content in cairn_file.chunks(data))


def test_numbers_that_each_run_has_anew_make_no_series(cairn, folder, receiver):
    file = PprofFile(("misses", "count"))
    for number in (7, 8):
        for name in (f"pipe:[{number}]", f"lock {number:#x}", f"child {number}", "any child"):
            file.sample(["main"], 5, labels={"object": name, "woke": number, "goroutine": number,
                                             "span": "get"})
    stored = cairn.run("export", "-f", "cairn", "--include", "objects", "-", input=bytes(file),
                       text=False).stdout
    push_profile(folder, receiver.url + ROUTE, with_plain_objects(stored))
    assert sorted((sorted(sample["attributes"].items()), sample["values"])
                  for sample in samples_of(receiver.profiles, "misses/count")) == [
        ([("object", name), ("span", "get")], [10])
        for name in ("any child", "child", "lock", "pipe")]


@pytest.mark.extended
def test_a_large_interval_is_split_into_whole_messages(folder, receiver):
    names = [f"f{number}" + "x" * 10000 for number in range(500)]
    script = script_of([Sample(["main", name]) for name in names])
    push_profile(folder, receiver.url + ROUTE, script.encode())
    assert stacks_of(receiver.profiles) == {("main", name): 1 for name in names}
    assert len({profile["time_ns"] for profile in receiver.profiles}) == len(receiver.requests) > 1


def test_the_cgroup_tells_the_container_and_the_pod(cairn, receiver, shares, cgroup):
    pod = cgroup / f"kubepods-pod{POD.replace('-', '_')}.slice"
    containers = {name: pod / f"crio-{name}.scope" for name in (CONTAINER, "f" * 64)}
    with ended_afterwards(subprocess.Popen([shares, "600000"])) as first, \
            ended_afterwards(subprocess.Popen([shares, "600000"])) as second:
        for path, process in zip(containers.values(), (first, second)):
            path.mkdir(parents=True)
            (path / "cgroup.procs").write_text(str(process.pid))
        push(cairn, receiver.url + ROUTE, "-d", 0.3, "--cgroup", pod)
    resources = [profile["resource"] for profile in receiver.profiles]
    assert {(each["container.id"], each["k8s.pod.uid"]) for each in resources
            if each["service.name"] == "shares"} == {(name, POD) for name in containers}


def test_a_process_that_has_gone_keeps_its_container(cairn, folder, receiver, shares, cgroup):
    (cgroup / CONTAINER).mkdir()
    with ended_afterwards(subprocess.Popen([shares, "600000"])) as process:
        (cgroup / CONTAINER / "cgroup.procs").write_text(str(process.pid))
        cairn.record("-d", 0.2, "-p", process.pid)
    push_profile(folder, receiver.url + ROUTE, (folder / "profile.cairn").read_bytes())
    assert {profile["resource"]["container.id"] for profile in receiver.profiles} == {CONTAINER}


@pytest.mark.parametrize("gate, told", [
    (answering(400, status("no\x1b")), r"HTTP 400: no\x1b"),
    (answering(400, "invalid profile", TEXT), "HTTP 400: invalid profile"),
    (answering(500, status("for good")), "HTTP 500: for good"),
    (answering(200, field(1, record(1, b"too old"))), "only part of a request (HTTP 200: too old"),
], ids=["status", "text", "permanent", "partial"])
def test_what_is_refused_for_good_is_not_sent_again(cairn, receiver, shares, gate, told):
    receiver.gate = gate
    messages = push(cairn, receiver.url + ROUTE, "--", shares, 30).stderr
    assert told in messages and "; 1 dropped" in messages
    assert len(receiver.requests) == 1 and not queued(cairn)


def test_a_warning_beside_full_success_is_no_refusal(cairn, receiver, shares):
    receiver.acceptance = field(1, field(2, b"mind you"))
    assert push(cairn, receiver.url + ROUTE, "-q", "--", shares, 30).stderr == ""


def test_nothing_is_lost_to_a_port_that_speaks_tls(cairn, receiver, shares):
    receiver.gate = answering(400, "Client sent an HTTP request to an HTTPS server.", TEXT)
    assert "check the URL" in push(cairn, receiver.url + ROUTE, "--", shares, 30).stderr
    assert len(queued(cairn)) == 1


def test_each_protocol_has_its_own_queue(cairn, server, receiver, shares):
    receiver.stop()
    push(cairn, receiver.url + ROUTE, "--", shares, 30)
    [waiting] = queued(cairn)
    push(cairn, server.url, "--", "true")
    assert queued(cairn) == [waiting]
