"""What a made-up profile becomes on its way to the server."""
import itertools
import threading
import time

import pytest

from rigs.pyroscope import PROFILE_BYTES, PROFILE_SAMPLES, connect_error
from support.pushing import push_profile
from support.writers.pprof_files import PprofFile
from support.writers.scripted import Sample, script_of

ABSENT = 5_000_000  # no PID is this large


@pytest.fixture
def send(folder, server):
    def run(profile, *labels):
        result = push_profile(folder, server.url, profile, *labels)
        assert result.returncode == 0, result.stderr

    return run


def test_more_stacks_than_the_server_takes_are_split_and_none_is_hidden(server, send):
    count = PROFILE_SAMPLES + 5
    samples = [Sample([f"outer{i // 200}", f"inner{i % 200}"], weight=i + 1) for i in range(count)]
    send(script_of(samples).encode(), "service_name=app")
    assert len(server.profiles) == 2 and len(server.intervals()) == 1
    assert server.total("cpu/nanoseconds") == count * (count + 1) // 2


def test_more_bytes_than_the_server_takes_are_split(server, send):
    names = [f"f{number}" + "x" * 10000 for number in range(PROFILE_BYTES // 10000 + 10)]
    send(script_of([Sample(["main", name]) for name in names]).encode(), "service_name=app")
    assert sum(len(arrival.plain) for arrival in server.profiles) > PROFILE_BYTES
    assert server.total() == len(names)


def test_processes_of_one_name_are_merged(server, send):
    samples = [Sample(["main"], ABSENT + i, ABSENT + i, "cc" if i else "ld") for i in range(50)]
    send(script_of(samples).encode(), "service_name=build")
    [arrival] = server.profiles
    assert {dict(series)["process"] for series in arrival.series} == {"cc", "ld"}
    assert arrival.report("-raw").count("process:[") == 2
    assert arrival.totals == {"samples/count": 50, "cpu/nanoseconds": 50000}


def test_without_a_service_each_process_has_its_own(server, send):
    samples = [Sample(["main"], ABSENT, ABSENT, "web")] * 3
    samples += [Sample(["main"], ABSENT + 1, ABSENT + 1, 'd"b\x1b')] * 2
    samples += [Sample(["k_idle"], 0, 0, "swapper")]
    send(script_of(samples).encode())
    assert server.totals("service_name") == {"web": 3, 'd"b\\x1b': 2, "kernel": 1}


SERVICES = [f"app{number}" for number in range(20)]
MANY = script_of(Sample(["main"], pid, pid, name) for pid, name in enumerate(SERVICES, ABSENT))


@pytest.fixture
def send_backlog(folder, server, send):
    """Sends MANY from a queue that has all of it by then, and one more profile after it."""
    server.stop()
    assert "left in the queue" in push_profile(folder, server.url, MANY.encode()).stderr
    server.start()
    return lambda: send(script_of([Sample(["main"])]).encode(), "service_name=later")


def test_a_series_that_gets_a_429_holds_up_no_other_and_is_alone_sent_again(server, send_backlog):
    def gate(arrival):
        if arrival.labels["service_name"] == "app1" and not refused:
            refused.append(arrival.id)
            raise connect_error(429, "over its quota")

    refused, server.profile_gate = [], gate
    send_backlog()
    assert len(server.accepted) == len(server.profiles) == len(SERVICES) + 1
    assert refused[0] in server.accepted[-2:]


def test_a_bad_series_is_dropped_alone(folder, server):
    def gate(arrival):
        if arrival.labels["service_name"] == "app1":
            raise connect_error(400, "not this one")

    server.profile_gate = gate
    assert push_profile(folder, server.url, MANY.encode()).stderr == "dropped: 1\n"
    assert len(set(server.accepted)) == len(server.accepted) == len(SERVICES) - 1


def test_the_series_of_an_interval_do_not_wait_for_one_another(server, send_backlog):
    together, turns = threading.Barrier(16), itertools.count()
    server.gate = lambda _: next(turns) < together.parties and together.wait(30)
    send_backlog()
    assert not together.broken and len(server.requests) == len(SERVICES) + 1


def test_another_event_is_a_type_of_its_own_with_a_name_that_the_server_takes(server, send):
    send(bytes(PprofFile(("cache-misses:u", "count")).sample(["main"], 700)), "service_name=app")
    [arrival] = server.profiles
    assert arrival.types[-1] == "cache_misses_u:cache_misses_u:count:cache_misses_u:count"
    assert arrival.totals["cache_misses_u/count"] == 700


def test_each_of_several_events_is_sent(server, send):
    file = PprofFile(("cycles", "count"), ("page-faults", "count")).sample(["main"], 700, 3)
    send(bytes(file), "service_name=app")
    assert server.total("cycles/count", "cycles") == 700
    assert server.total("page_faults/count", "page_faults") == 3


@pytest.mark.parametrize("value", ["", "any"])
def test_the_label_of_processes_can_be_replaced_or_left_out(server, send, value):
    samples = [Sample(["main"], ABSENT + i, ABSENT + i, f"tool{i}") for i in range(3)]
    send(script_of(samples).encode(), "service_name=build", f"process={value}")
    [arrival] = server.profiles
    assert [dict(series).get("process", "") for series in arrival.series] == [value]
    assert b"tool" not in arrival.plain and arrival.totals["samples/count"] == 3


def test_processes_without_names_make_one_series(server, send):
    samples = [Sample(["main"], pid, pid, f"[pid {pid}]") for pid in (ABSENT, ABSENT + 1)]
    send(script_of(samples).encode())
    assert server.totals("service_name") == {"unknown": 2}


def test_keys_are_spelled_as_the_server_needs(server, send):
    send(script_of([Sample(["main"])]).encode(), "service.name=app", "k8s.io/part-of=a.b-c/d")
    assert server.profiles[0].labels == {
        "__name__": "process_cpu", "service_name": "app", "k8s_io_part_of": "a.b-c/d"}


def test_an_interval_of_hours_is_dated_so_that_the_server_takes_it(server, send):
    script = script_of([Sample(["main"])] * 2).replace(" 5.001000:", " 7205.000000:")
    send(script.encode(), "service_name=app")
    [arrival] = server.profiles
    assert arrival.duration_ns >= 7200 * 10**9 and 600 <= time.time() - arrival.time_ns / 1e9 < 900
