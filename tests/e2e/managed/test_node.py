"""JavaScript frames, from the system's Node and, in the extended tests, from each release."""
import http.client
import json
import platform
import random
import re
import shutil
import time
from collections import Counter

import pytest
from pytest import approx

from support.binaries import tool
from support.live import (PIPES, finish, has_stored_samples, need_namespaces, only_child,
                          passes_through, proceed, recording, running, samples_in, wait_until)
from support.machine import PROGRAMS
from support.marks import slow, slow_as_root, slow_unprivileged
from support.program import share
from support.runtimes.node import VERSIONS, copy_v8, need_node
from support.waiting import BLOCKED, times

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="V8's frames need x86-64")

SOURCES = PROGRAMS / "node"
PLACES = 12  # in still.js
UNKNOWN = "[unknown]"
AT_ONCE = ["--no-concurrent-recompilation"]
TIERS = {"ignition": ["--no-sparkplug", "--no-maglev", "--no-opt"],
         "sparkplug": ["--always-sparkplug", "--no-maglev", "--no-opt"],
         "maglev": ["--no-opt", *AT_ONCE],
         "turbofan": ["--no-maglev", *AT_ONCE]}


@pytest.fixture(params=["system", *(pytest.param(version, marks=pytest.mark.extended)
                                    for version in VERSIONS)])
def node(request):
    return need_node(request.param)


@pytest.fixture
def system_node():
    return need_node("system")


@pytest.fixture(scope="session")
def addon(compiled):
    built = compiled("node/addon.c", "-shared", "-fPIC")
    return shutil.copy(built, built.with_suffix(".node"))


def major_of(node):
    return int(re.match(r"v(\d+)", tool(node, "--version"))[1])


def script(cairn, name):
    """The checkout may be closed to other users."""
    return shutil.copy(SOURCES / name, cairn.folder)


def samples_of(cairn, *selection):
    return cairn.json("samples", *selection)["samples"]


def javascript(sample):
    """Innermost first."""
    return [frame for frame in sample["frames"] if frame.get("language") == "javascript"]


def assert_whole(cairn):
    stacks = cairn.json("info")["stacks"]
    assert stacks["truncated"] + stacks["broken"] <= 0.01 * stacks["complete"]


def callers_of_hold(sample):
    places = [(frame["name"], frame.get("file"), frame.get("line")) for frame in javascript(sample)]
    return tuple(places[[name for name, _, _ in places].index("hold") + 1:])


def threads_that_finished(cairn):
    result = cairn.run("samples", "--json", "--focus", "finished", status=None)
    samples = [] if result.returncode else json.loads(result.stdout)["samples"]
    return len({sample["tid"] for sample in samples})


def record_still(cairn, *command):
    """What it printed. It outlives its samples, however far behind a busy machine leaves Cairn."""
    with recording(cairn, *command, **PIPES) as recorder:
        printed = [recorder.stdout.readline() for _ in range(2 * PLACES)]
        wait_until(lambda: time.sleep(0.05) or threads_that_finished(cairn) == 2)
        recorder.stdin.close()
        finish(recorder)
    return printed


def assert_agreement(cairn, printed):
    """Every place of still.js is seen, and hardly anything else."""
    expected = {tuple((name or "(anonymous)", file, line) for name, file, line in json.loads(row))
                for row in printed}
    samples = samples_of(cairn, "--focus", "spin", "--ignore", "finished")
    seen = Counter(map(callers_of_hold, samples))
    assert expected <= set(seen)
    assert share(seen, lambda callers: callers in expected) > 0.97, set(seen) - expected
    assert all(sample["end"] == "complete" for sample in samples)
    return samples


@pytest.mark.parametrize("tier", TIERS)
def test_stacks_agree_with_error_stack(cairn, node, addon, tier):
    if tier == "maglev" and major_of(node) < 24:
        pytest.skip("Maglev is on from Node 24")
    is_optimized = tier in ("maglev", "turbofan")
    flags = [flag for flag in TIERS[tier] if "maglev" not in flag or major_of(node) > 18]
    printed = record_still(cairn, node, *flags, script(cairn, "still.js"), addon,
                           10000 * is_optimized, 20)
    samples = assert_agreement(cairn, printed)
    inlined = {frame["name"] for sample in samples for frame in javascript(sample)
               if frame["inlined"]}
    assert {"inner", "middle"} <= inlined if is_optimized else not inlined
    assert samples_in(cairn.stacks(), "_start", "viaAddon_[j]", "call_from_c", "napi_call_function",
                      "calledBack_[j]", "spin_[j]")


def test_stacks_agree_without_flags_or_privilege(unprivileged, node, addon):
    command = node, script(unprivileged, "still.js"), addon, 0, 20
    assert_agreement(unprivileged, record_still(unprivileged, *command))


def assert_known_shares(cairn):
    stacks = cairn.stacks("--focus", "measured")
    for name, expected in ("half", 0.5), ("threeTenths", 0.3), ("fifth", 0.2):
        assert share(stacks, f"{name}_[j]") == approx(expected, abs=0.03 if cairn.privileged
                                                      else 0.05)
    assert_whole(cairn)


@slow_unprivileged
def test_known_shares_of_a_command(anyone, node):
    anyone.record("-F", 2999, node, script(anyone, "shares.js"), 1000)
    assert_known_shares(anyone)


@slow_as_root
def test_known_shares_of_a_running_process(anyone, node):
    with running(node, script(anyone, "shares.js"), 1000, "wait", **anyone.identity) as target:
        with recording(anyone, "-F", 2999, "-p", target.pid) as recorder:
            proceed(target)
            finish(recorder)
    assert_known_shares(anyone)


def numbers_in(sample):
    """Of the generated functions and files of churn.js."""
    texts = [frame.get(key, "") for frame in javascript(sample) for key in ("name", "file")]
    return {int(found[1]) for text in texts
            if (found := re.fullmatch(r"(?:inner|outer|/)(\d{6})(?:\.js)?", text))}


@pytest.mark.parametrize("collects", [False, slow(True)])
def test_no_name_is_wrong_in_code_that_is_made_and_dropped(cairn, node, collects):
    flags = ["--expose-gc", "--compact-on-every-full-gc"] if collects else []
    cairn.record("-F", 2999, node, *flags, script(cairn, "churn.js"), 1500, *["collect"] * collects)
    named = Counter()
    for sample in samples_of(cairn, "--focus", "caller?"):
        callers = [frame["name"] for frame in javascript(sample) if "caller" in frame["name"]]
        numbers = numbers_in(sample)
        assert len(numbers) <= 1 and all(callers == [f"caller{n % 7}"] for n in numbers), sample
        named[bool(numbers)] += 1
    assert named[True] > (100 if collects else 0.5 * named.total())
    assert_whole(cairn)


@pytest.mark.slow
def test_names_hold_while_the_heap_is_compacted(cairn, node):
    collector = cairn.folder / "collect.js"
    collector.write_text("const sqrt = Math.sqrt, now = Date.now; let next = 0;\n"
                         "Math.sqrt = (x) => { if (!x && now() > next) { gc(); next = now() + 40; }"
                         " return sqrt(x); };")
    cairn.record(node, "--expose-gc", "--compact-on-every-full-gc", "--require", collector,
                 script(cairn, "shares.js"), 1000)
    chains = Counter(tuple(frame["name"] for frame in reversed(javascript(sample)))
                     for sample in samples_of(cairn, "--focus", "work"))
    for chain in chains:
        *_, loop, caller, _ = chain[:chain.index("work") + 1]
        assert loop in ("run", UNKNOWN) and caller in ("half", "threeTenths", "fifth", UNKNOWN)
    assert share(chains, UNKNOWN) < 0.25
    assert_whole(cairn)


@pytest.fixture
def served(cairn, node):
    """A recording of server.js."""
    with running(node, script(cairn, "server.js")) as server:
        client = http.client.HTTPConnection("127.0.0.1", int(server.stdout.readline()))
        with recording(cairn, "-p", server.pid) as recorder:
            for path in random.Random(1).choices(["/orders", "/login", "/search"], k=600):
                client.request("GET", path)
                client.getresponse().read()
            client.request("GET", "/stop")
            finish(recorder)
    return cairn


def test_a_server_reads_as_its_programmer_expects(served, node):
    stacks = served.stacks()
    assert_whole(served)
    assert samples_in(stacks, "_start", "uv_run", "route_[j]", "checkPassword_[j]",
                      "pbkdf2Sync_[j]", "PKCS5_PBKDF2_HMAC") > 20
    if major_of(node) > 18:
        assert samples_in(stacks, "findWords_[j]", "(regular expression)_[j]") > 20
        assert samples_in(stacks, "listOrders_[j]", "Builtins_ArrayFrom", "(anonymous)_[j]") > 5
        plumbing = "Builtins_JSEntry", "Builtins_JSEntryTrampoline", "route_[j]"
        assert not samples_in(stacks, *plumbing)
        assert samples_in(served.stacks("--interpreter-frames"), *plumbing) > 20
    roots = {root["name"] for root in served.json("roots")["roots"]}
    assert {"listOrders", "checkPassword", "findWords"} <= roots


def await_blocked(cairn, *frames, ns=0):
    def stored():
        time.sleep(0.1)
        return has_stored_samples(cairn) and samples_in(times(cairn), "_start", *frames, BLOCKED)

    wait_until(lambda: stored() > ns)


def test_waits_have_their_functions(anyone, node):
    """The timed wait begins once Cairn has read Node's tables, and the process outlives it."""
    module = shutil.move(script(anyone, "waits.mjs"), anyone.folder / "wäits 1.mjs")
    with running(node, module, **anyone.identity) as target:
        with recording(anyone, "--wall", "-p", target.pid) as recorder:
            await_blocked(anyone, "awaitLine_[j]", "readSync_[j]", ns=0.1e9)
            proceed(target)
            await_blocked(anyone, "sleep_[j]")
            target.stdin.close()
            finish(recorder)
    assert samples_in(times(anyone), "_start", "sleep_[j]", BLOCKED) == approx(1e9, rel=0.3)
    sleep = javascript(samples_of(anyone, "--focus", "sleep")[0])[0]
    assert sleep["file"] == str(module) and sleep["line"] in (4, 5)


def test_a_scripts_url_is_stored_without_its_secrets(cairn, system_node):
    cairn.record(system_node, script(cairn, "urls.mjs"))
    assert {row["file"] for row in cairn.json("report")["functions"]
            if row["name"] == "spin"} == {"data:", "app://shop/a b.js"}


@pytest.mark.slow
def test_each_interval_has_names(cairn, system_node):
    cairn.record("--every", "1s", "-o", "out", system_node, script(cairn, "shares.js"), 2500)
    # Intervals follow the clock, so the first and the last may hold next to nothing.
    files = [file for file in sorted(cairn.folder.glob("out/*.cairn"))[1:]
             if cairn.json("info", file)["samples"] >= 150]
    assert files
    for file in files:
        stacks = cairn.stacks(file, "--focus", "run")
        assert share(stacks, lambda stack: passes_through(stack, "run_[j]", "work_[j]")) > 0.8


@pytest.mark.slow
def test_a_container_whose_node_is_deleted(cairn, system_node):
    """V8 cannot map its builtins from that file again, and so runs a copy in anonymous memory."""
    need_namespaces()
    copy, command = copy_v8(system_node, cairn.folder)
    opened = f'exec 3<"{copy}" && rm "{copy}" && exec "$@"'
    command = ["/proc/self/fd/3"] if command == [copy] else \
        ["env", "LD_PRELOAD=/proc/self/fd/3", system_node]
    container = ["unshare", "--mount-proc", "--pid", "--kill-child", "sh", "-c", opened, "sh"]
    command += ["--no-opt", script(cairn, "shares.js"), 1000, "wait"]
    with running(*container, *command) as outer:
        with recording(cairn, "-F", 2999, "-p", only_child(outer)) as recorder:
            proceed(outer)
            finish(recorder)
    assert_known_shares(cairn)
    assert share(cairn.stacks(), "[jit]_[j]") < 0.01


def test_an_unknown_build_has_native_stacks_and_one_line(cairn, unknown_node):
    twice = "sh", "-c", '"$@" && "$@"', "sh"
    said = cairn.record(*twice, *unknown_node, script(cairn, "shares.js"), 100).stderr
    assert len(re.findall(r"JavaScript frames have no names, .* V8 \d+\.\d+", said)) == 1
    assert not any(map(javascript, samples_of(cairn)))
    assert samples_in(cairn.stacks(), "_start", "[jit]_[j]") > 100
