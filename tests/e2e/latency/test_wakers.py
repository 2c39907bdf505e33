"""A wait carries its object and its waker."""
import gzip
import os

import pytest
from pytest import approx

from support.live import need_bpf, running
from support.real_servers import record_postgresql
from support.waiting import thread_times

MS = 10**6


@pytest.fixture(scope="module")
def blockers(compiled):
    return compiled("latency/blockers.c", "-pthread")


def waits_in(cairn, function, *options):
    return cairn.json("waits", "--focus", function, *options)["waits"]


def test_a_long_wait_is_one_with_its_lock_and_the_chain_behind_it(cairn, blockers):
    need_bpf(cairn)
    cairn.record("--wall", blockers, "chain")
    wait, = waits_in(cairn, "look_up")
    assert (wait["function"], wait["object"], wait["count"]) == ("look_up", "index_lock", 1)
    assert wait["max_ns"] == wait["weight"] > 280 * MS
    waker, = wait["wakers"]
    assert (waker["thread"], waker["function"]) == ("indexer", "rebuild_index")
    assert waker["stack"][-1].startswith("clone") and "hold_index" in waker["stack"]

    first = cairn.json("waits", "--focus", "look_up", "--longest")["longest"][0]
    second, third = first["chain"]
    assert first["meanwhile"][0]["object"] == second["object"] == "journal+40"
    assert second["waker"]["function"] == third["function"] == "flush_journal"
    assert {(step["state"], step["function"]) for step in second["meanwhile"]} >= {
        ("blocked", "flush_journal"), ("running", "spin")}
    assert third["waker"]["thread"] == "timer"
    text = cairn.run("waits", "--focus", "look_up", "--chain", 1).stdout
    assert text.index("index_lock") < text.index("rebuild_index") < text.index("flush_journal")


def test_what_a_waker_ran_meanwhile_is_told_from_single_samples(cairn, blockers):
    need_bpf(cairn)
    cairn.record("--wall", blockers, "shifts")
    longest, chain = (cairn.run("waits", "--focus", "look_up", *options).stdout
                      for options in (["--longest"], ["--chain", 1]))
    assert longest.endswith(chain.split("\n\n", 1)[1])


def test_a_thread_that_others_wait_for_is_not_idle(cairn, blockers):
    need_bpf(cairn)
    cairn.record("--wall", blockers, "chain")
    busy = cairn.json("report", "--by", "thread", "--no-idle")["functions"]
    # On a busy machine, the others wait at their barrier for the main thread.
    assert {row["name"] for row in busy} - {"blockers"} == {"indexer", "flusher"}
    assert len(thread_times(cairn)) == 4


def test_waits_are_split_by_object_and_by_caller(cairn, blockers):
    need_bpf(cairn)
    cairn.record("--wall", blockers, "pipes")
    waits = waits_in(cairn, "await_byte")
    assert [(wait["function"], wait["callers"][0]) for wait in waits] == [
        ("await_byte", "await_request"), ("await_byte", "await_reply"),
        ("await_byte", "await_request")]
    assert len({wait["object"] for wait in waits if wait["object"].startswith("pipe:[")}) == 3
    for wait, expected_ms in zip(waits, (400, 200, 100)):
        assert wait["weight"] == approx(expected_ms * MS, rel=0.4)
        assert wait["count"] == approx(10, abs=2)
        assert [waker["function"] for waker in wait["wakers"]] == ["send_later"]
    for command in ("waits", "report"):
        assert "await_byte < await_reply" in cairn.run(command).stdout
    child, = waits_in(cairn, "*wait4*")
    assert child["object"] == f"child {child['wakers'][0]['pid']}"
    assert child["wakers"][0]["stack"] == ["[exit]"]
    slow = waits_in(cairn, "await_byte", "--slower-than", "35ms")[0]
    assert slow["object"] == waits[0]["object"] and slow["count"] >= 7
    assert not waits_in(cairn, "await_byte", "--slower-than", "5s")


def test_vfork_waits_for_a_child(cairn, blockers):
    need_bpf(cairn)
    cairn.record("--wall", blockers, "launch")
    assert "any child" in [wait["object"] for wait in waits_in(cairn, "launch")]


def test_without_privilege_waits_have_objects(unprivileged, blockers):
    unprivileged.record("--wall", blockers, "chain")
    assert waits_in(unprivileged, "look_up")[0]["object"] == "index_lock"
    unprivileged.record("--wall", blockers, "peers")
    assert waits_in(unprivileged, "lock_file")[0]["object"].endswith("/secret-ledger")


def test_without_privilege_a_long_wait_stays_one(unprivileged):
    """On one CPU they queue as they start. Blocked time is entered in pieces of 250 ms."""
    unprivileged.record("--wall", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                        "for i in 1 2 3 4 5 6; do sleep 0.6 & done; wait")
    pieces = {}
    for wait in unprivileged.json("waits", "--longest", "-n", 0)["longest"]:
        if wait["object"] == "sleep":
            pieces.setdefault((wait["tid"], wait["function"]), []).append(wait["duration_ns"])
    assert pieces and all(max(lengths) > 0.65 * sum(lengths) for lengths in pieces.values())


@pytest.mark.parametrize("method", ["bpf", "perf"])
def test_a_hang_in_opening_a_fifo_has_its_path(cairn, blockers, method):
    need_bpf(cairn)
    os.mkfifo(cairn.folder / "secret-fifo")
    with running(blockers, "fifo", cwd=cairn.folder) as target:
        cairn.record("--wall", "--method", method, "-d", 0.3, "-p", target.pid)
    assert cairn.json("waits")["waits"][0]["object"] == "secret-fifo"
    assert b"secret-fifo" not in gzip.decompress(
        cairn.run("export", "-f", "pprof", text=False).stdout)


def test_peers_and_files_are_named_and_exported_only_on_request(cairn, blockers):
    need_bpf(cairn)
    port = int(cairn.record("--wall", blockers, "peers").stdout)
    for function in ("await_byte", "by_poll", "by_epoll"):
        wait = waits_in(cairn, function)[0]
        assert wait["object"] == f"socket to 127.0.0.1:{port}"
        assert wait["wakers"][0]["thread"] == "network"
    assert waits_in(cairn, "lock_file")[0]["object"].endswith("secret-ledger")
    for options, is_there in (([], False), (["--include", "objects"], True)):
        exported = gzip.decompress(cairn.run("export", "-f", "pprof", *options, text=False).stdout)
        assert (b"secret-ledger" in exported) == (b"127.0.0.1" in exported) == is_there


def test_wakers_survive_intervals_and_an_export(cairn, blockers):
    need_bpf(cairn)
    cairn.record("--wall", "--every", 0.1, "-o", "intervals", blockers, "chain")
    cairn.run("export", "-o", "whole.cairn", "intervals")
    for source in ("intervals", "whole.cairn"):
        wait, = waits_in(cairn, "look_up", source)
        assert wait["count"] == 1 and wait["wakers"][0]["function"] == "rebuild_index"


def test_a_profile_without_waits_says_how_to_get_them(cairn):
    assert "--wall" in cairn.refusal("waits", "-", input="main;work 3\n")
    assert "--span" in cairn.refusal("spans", "-", input="main;work 3\n")


def test_roots_say_what_a_handler_waited_in(cairn):
    stacks = ("main;loop;serve;pthread_mutex_lock_[i];std::wait;futex_[k];[blocked] 60\n"
              "main;loop;serve;parse 10\nmain;loop;serve;print 10\nmain;loop;tidy 30\n")
    assert "blocked in std::wait" in cairn.run("roots", "-", input=stacks).stdout


@pytest.mark.extended
@pytest.mark.unsanitized
def test_a_slow_query_leads_to_the_row_lock_and_its_holder(cairn, folder):
    need_bpf(cairn)
    record_postgresql(cairn, folder, ["--wall", "--span", "exec_simple_query"], ["-c8", "-t200"])
    span, = cairn.json("spans")["spans"]
    assert span["count"] == approx(8 * 200 * 7, abs=60)  # the rest set the tables up
    slow = "--span", "exec_simple_query", "--slower-than", "1ms"
    wait = next(wait for wait in cairn.json("waits", *slow)["waits"]
                if "XactLockTableWait" in wait["callers"])
    assert "CommitTransaction" in wait["wakers"][0]["stack"]
    longest = cairn.json("waits", *slow, "--focus", "XactLockTableWait", "--focus", "WaitLatch",
                         "--longest")["longest"]
    assert any("ProcLockWakeup" in one["waker"]["stack"] and one["waker"]["tid"] != one["tid"]
               for one in longest if "waker" in one)
