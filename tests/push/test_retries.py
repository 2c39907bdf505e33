"""Servers that are away, slow or unwilling, and the queue that bridges them."""
import os
import resource
import subprocess
import threading
import time

import pytest

from rigs.pyroscope import environment
from rigs.stand_in import Refusal
from support.live import finish, wait_until
from support.machine import NOBODY, need_root
from support.pushing import answering, push, push_refusal, pushing, queued, stop, stored_samples


def test_all_arrives_once_the_server_is_back_and_that_is_told_once(cairn, server, busy):
    with pushing(cairn, server.url, busy) as recorder:
        wait_until(lambda: server.profiles)
        server.stop()
        wait_until(lambda: len(queued(cairn)) >= 6)
        server.start()
        wait_until(lambda: not queued(cairn))
        messages = stop(recorder)
    assert server.total() == stored_samples(cairn)
    assert messages.count("does not answer") == messages.count("has taken what was waiting") == 1


def test_the_queue_outlives_the_recorder_and_is_sent_unchanged(cairn, server, shares):
    server.stop()
    messages = push(cairn, server.url, "-q", "--every", 0.2, "--", shares, 300).stderr
    waiting = [path.read_bytes() for path in queued(cairn)]
    assert f"pushed 0 requests to {server.url}; {len(waiting)} left in out/.push-" in messages
    server.start()
    assert push(cairn, server.url, "-q", "--", "true").stderr == ""
    assert [request.body for request in server.requests[:len(waiting)]] == waiting
    assert server.total() == stored_samples(cairn) and not queued(cairn)


def test_a_hanging_server_holds_up_neither_intervals_nor_the_end(cairn, server, busy):
    released = threading.Event()

    def hang(_):
        released.wait()
        raise Refusal(503)

    server.gate = hang
    with pushing(cairn, server.url, busy) as recorder:
        wait_until(lambda: len(queued(cairn)) >= 5)
        recorder.terminate()
        assert recorder.wait(40) == 0  # a request is given a minute
    assert len(server.requests) == 1 and cairn.json("info", "out")["lost"] == 0
    server.gate = None
    released.set()
    push(cairn, server.url, "--", "true")
    assert server.total() == stored_samples(cairn)


def test_retry_after_is_obeyed_even_at_the_end(cairn, server, shares):
    server.gate = answering(429, headers={"Retry-After": 2}, times=1)
    push(cairn, server.url, "--", shares, 100)
    assert server.requests[1].time - server.requests[0].time >= 2 and not queued(cairn)


def test_the_end_does_not_wait_out_a_long_retry_after(cairn, server, shares):
    server.gate = answering(429, headers={"Retry-After": 500})
    push(cairn, server.url, "--", shares, 100)
    assert len(server.requests) == len(queued(cairn)) == 1


def test_retries_come_ever_later_and_one_that_never_passes_blocks_no_other(cairn, server, busy):
    def gate(request):
        if request.body == server.requests[0].body:
            raise Refusal(503, "not this one")

    server.gate = gate
    with pushing(cairn, server.url, busy) as recorder:
        wait_until(lambda: len(server.profiles) >= 3)
        assert queued(cairn)[0].read_bytes() == server.requests[0].body
        server.gate = None
        messages = stop(recorder)
    first, second, third = server.requests[:3]
    assert first.body == second.body == third.body
    assert second.time - first.time >= 0.5 and third.time - second.time >= 1
    assert messages.count("HTTP 503: not this one") == 1


def test_requests_that_alone_are_denied_stay_and_block_no_others(cairn, server, shares):
    def gate(request):
        if request.body in denied:
            raise Refusal(403)

    server.stop()
    push(cairn, server.url, "--every", 0.1, "--", shares, 300)
    denied = [path.read_bytes() for path in queued(cairn)]
    server.gate = gate
    server.start()
    with pushing(cairn, server.url, None, "--every=1h", "--", "sh", "-c", f"read _; {shares} 50",
                 stdin=subprocess.PIPE) as recorder:
        wait_until(lambda: server.requests)
        recorder.stdin.close()
        assert "dropped" not in finish(recorder)
    assert len(denied) > 1 and server.profiles
    assert [path.read_bytes() for path in queued(cairn)] == denied


def test_wrong_credentials_lose_nothing(cairn, server, busy):
    server.gate = answering(403)
    with pushing(cairn, server.url, busy) as recorder:
        wait_until(lambda: len(server.requests) >= 2)
        assert "dropped" not in stop(recorder)
    server.gate = None
    push(cairn, server.url, "--", "true")
    assert server.total() == stored_samples(cairn) and not queued(cairn)


def test_too_few_descriptors_do_not_pass_for_a_missing_libcurl(cairn, server):
    def refusal(most):
        return cairn.run(
            "record", "--push", server.url, "--", "true", status=125,
            env=environment(STATE_DIRECTORY=str(cairn.folder)),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))).stderr

    messages = [refusal(most) for most in range(4, 9)]
    assert all("ulimit -n" in message and "install" not in message for message in messages)


@pytest.mark.parametrize("status, text", [(400, '{"message":"\x1b[2Jno\udcff"}'), (413, "")])
def test_what_is_refused_for_good_is_dropped_counted_and_told_once(
        cairn, server, shares, status, text):
    server.gate = answering(status, text, times=2)
    messages = push(cairn, server.url, "--every", 0.1, "--", shares, 400).stderr
    assert messages.count(f"HTTP {status}") == 1 and "; 2 dropped" in messages
    assert not text or r'{"message":"\x1b[2Jno\xff"}' in messages
    assert len(server.profiles) == len(server.requests) - 2 > 0 and not queued(cairn)


def test_profiles_too_old_for_the_server_are_told_as_such(cairn, server, shares):
    server.oldest_seconds = 0
    messages = push(cairn, server.url, "--every", 0.1, "--", shares, 300).stderr
    assert messages.count("older or newer than it accepts") == 1
    assert f"; {len(server.requests)} dropped" in messages and not queued(cairn)


@pytest.mark.parametrize("gate", [
    answering(404), answering(400, "this port speaks TLS"),
    answering(200, "<p>Log in", {"Content-Type": "text/html"}),
])
def test_nothing_is_lost_to_a_wrong_url(cairn, server, shares, gate):
    server.gate = gate
    assert "; check the URL" in push(cairn, server.url, "--", shares, 100).stderr
    assert len(queued(cairn)) == 1


def test_a_full_queue_drops_its_oldest_requests_and_nothing_else(cairn, folder, server, shares):
    server.stop()
    push(cairn, server.url, "--", shares, 100)
    [oldest] = queued(cairn)
    (folder / "precious").write_text("private")
    notes, link = oldest.with_name("notes.push"), oldest.with_name("0" * 24 + ".push")
    notes.write_text("mine")
    link.symlink_to(folder / "precious")
    draft = oldest.with_suffix(".draft")
    draft.touch()
    os.utime(draft, (0, time.time() - 3600))
    messages = push(cairn, server.url, "--push-queue=12K", "--every=0.1", shares, 600).stderr
    kept = set(queued(cairn)) - {notes, link}
    assert oldest not in kept and 0 < sum(path.stat().st_size for path in kept) <= 12 << 10
    assert messages.count("the queue is full") == 1 and f"dropped; {len(kept)} left" in messages
    server.start()
    push(cairn, server.url, "--", "true")
    assert set(queued(cairn)) == {notes, link} and not draft.exists()


@pytest.mark.parametrize("is_up", [True, False])
def test_a_full_disk_costs_requests_only_if_the_server_is_away_too(
        cairn, folder, server, shares, is_up):
    if not is_up:
        server.stop()
    messages = cairn.record(
        "--push", server.url, "--every", 0.1, "--", shares, 200,
        env=environment(STATE_DIRECTORY=f"{folder}/state:{folder}/other"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))).stderr
    assert messages.count("wait only in memory: cannot write") == 1
    assert messages.endswith(f"{server.url}\n" if is_up else " dropped\n")
    assert (f"cairn: {server.total():,} samples" in messages) == is_up
    [queue] = (folder / "state").iterdir()
    assert not list(queue.iterdir())


@pytest.mark.parametrize("variable", ["CAIRN_PUSH_TENANT", "CAIRN_PUSH_TOKEN"])
def test_without_a_folder_a_queue_goes_only_to_its_own_tenant(
        cairn, folder, server, shares, variable):
    def record(tenant, *command):
        env = environment(STATE_DIRECTORY=str(folder), **{variable: tenant})
        cairn.record("--push", server.url, "--label", f"of={tenant}", *command, env=env)

    server.stop()
    record("first", shares, 100)
    server.start()
    record("second", shares, 100)
    assert set(server.totals("of")) == {"second"}
    record("first", "true")
    assert set(server.totals("of")) == {"first", "second"}


def test_a_queue_that_release_0_1_named_without_its_token_is_sent(cairn, folder, server, shares):
    env = environment(STATE_DIRECTORY=str(folder), CAIRN_PUSH_TOKEN="token")
    server.stop()
    cairn.record("--push", server.url, "--", shares, 100, env=env)
    [queue] = folder.glob(".push-*")
    waiting = [path.read_bytes() for path in sorted(queue.iterdir())]
    queue.rename(folder / queue.name.rpartition("-")[0])
    server.start()
    cairn.record("--push", server.url, "--", "true", env=env)
    assert waiting and [request.body for request in server.requests[:len(waiting)]] == waiting
    assert list(folder.glob(".push-*")) == [queue]


@pytest.mark.parametrize("kind", ["link", "open to all", "another's"])
def test_a_queue_that_somebody_else_could_have_put_there_is_refused(cairn, folder, server, kind):
    queue = folder / "out" / f".push-{os.geteuid()}"
    queue.parent.mkdir()
    (folder / "elsewhere").mkdir(mode=0o700)
    if kind == "link":
        queue.symlink_to(folder / "elsewhere")
    elif kind == "open to all":
        queue.mkdir()
        queue.chmod(0o777)
    else:
        need_root()
        queue.mkdir(mode=0o700)
        os.chown(queue, NOBODY, NOBODY)
    assert "only this user can write" in push_refusal(cairn, server.url, status=125)
