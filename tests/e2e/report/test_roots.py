"""Event loops and their handlers: on made-up threads, on a program, and on real servers."""
import random
import re
import shutil
import subprocess

import pytest

from support.machine import PROGRAMS, need_conda_program, need_program
from support.program import Cairn
from support.real_servers import record_postgresql, record_server
from support.screen import printed_on_terminal
from support.writers.scripted import Sample, script_of


def run(stack, count, **task):
    return [Sample(tuple(stack.split(";")), **task)] * count


def turns(stacks, count, seed=1, **task):
    """Stacks that alternate at random, in proportion to their numbers."""
    chosen = random.Random(seed).choices(list(stacks), list(stacks.values()), k=count)
    return [run(stack, 1, **task)[0] for stack in chosen]


def summary(answer):
    return {pump["function"]: [root["name"] for root in pump["roots"]] for pump in answer["pumps"]}


def roots(cairn, samples, *options):
    return cairn.json("roots", "-", *options, input=script_of(samples))


LOOP = {"main;loop;a": 6, "main;loop;b": 3, "main;loop;c": 1}
FOUND = {"loop": ["a", "b", "c"]}


# LLVM's own cases, with each address as its function: rounded down to a multiple of 100.
@pytest.mark.parametrize("stacks, expected", [
    (["501 302 202 102", "601 402 203 102"], {"f300": 1, "f400": 1}),
    (["501 302 202 102"], {}),
    (["501 302 202 102", "601 40 203 102"], {"f300": 1, "[unknown]": 1}),
    (["400 300 200 100", "500 400 300 200 100"], {}),
    (["400 300 200 100", "500 400 300 200 100", "600 300 200 100"], {"f400": 2, "f600": 1}),
    (["400 300 200 100", "500 400 300 200 100", "600 300 200 100", "700 200 100"],
     {"f300": 3, "f700": 1}),
    (["501 40 102", "601 41 102"], {"f500": 1, "f600": 1}),
    (["200 100"] * 999 + ["300"], {"f100": 999, "f300": 1}),
])
def test_the_exact_rule_is_llvms(cairn, stacks, expected):
    def name(address):
        return f"f{int(address) // 100 * 100}" if int(address) >= 100 else hex(int(address))
    text = "".join(";".join(map(name, reversed(stack.split()))) + " 1\n" for stack in stacks)
    found = cairn.json("roots", "--exact", "-", input=text)["roots"]
    assert {root["name"]: root["samples"] for root in found} == expected


def test_the_exact_rule_takes_each_thread_alone_and_adds_the_answers(cairn):
    samples = run("t;x;a", 1) + run("t;x;b", 2) + run("u;a", 4, tid=101) + run("u;c", 8, tid=101)
    answer = roots(cairn, samples, "--exact")
    assert summary(answer) == {"u": ["c", "a"], "x": ["b", "a"]}
    assert [(r["name"], r["samples"]) for r in answer["roots"]] == [("c", 8), ("a", 5), ("b", 2)]


@pytest.mark.parametrize("before, after", [
    (run("main;load", 120), []),
    (run("main;load", 1500), run("main;save", 200)),
    (turns({"main;load;read": 1, "main;load;parse": 1}, 400), []),
    (turns({"main;log": 1, "main;set_up": 1}, 30), turns({"main;log": 1, "main;set_up": 1}, 20)),
    (run("main;loop;prepare", 150), run("main;loop;finish", 50)),
    ([], turns({"main;loop;k_interrupt": 1, "main;loop;memcpy@plt": 1, **LOOP}, 200)),
])
def test_phases_around_a_loop_are_no_roots(cairn, before, after):
    assert summary(roots(cairn, before + turns(LOOP, 600) + after)) == FOUND


def test_a_server_is_found_behind_a_longer_loader_with_a_loop_of_its_own(cairn):
    loader = turns({"main;load;read": 2, "main;load;parse": 1}, 900)
    assert summary(roots(cairn, loader + turns(LOOP, 600)))["loop"] == FOUND["loop"]


@pytest.mark.parametrize("loader", [
    turns({"main;load;read": 2, "main;load;parse": 1}, 3000), run("main;load", 3000)])
def test_a_server_is_found_after_loading_for_twenty_times_as_long(cairn, loader):
    served = loader + turns(LOOP, 150)
    assert summary(roots(cairn, served + run("main;quit", 50)))["loop"] == FOUND["loop"]
    assert "loop" not in summary(roots(cairn, served + run("main;compute", 500)))


def test_slow_handlers_count_as_a_loop_and_so_does_one_that_ran_once(cairn):
    turn = run("main;loop;a", 60) + run("main;loop;b", 30)
    assert summary(roots(cairn, turn * 2 + run("main;loop;c", 20) + turn * 2)) == FOUND


def test_tiny_branches_are_left_out_unless_asked_for(cairn):
    samples = turns({**LOOP, "main;loop;rare": 0.04}, 2000)
    assert summary(roots(cairn, samples)) == FOUND
    assert "rare" in summary(roots(cairn, samples, "--threshold", 0.1))["loop"]


def test_a_program_of_phases_is_told_that_it_has_no_loop(cairn):
    samples = run("main;read", 200) + run("main;sort", 300) + run("main;write", 100)
    assert "No event loop" in cairn.run("roots", "-", input=script_of(samples)).stdout
    assert roots(cairn, samples)["pumps"] == []


@pytest.mark.parametrize("call",
                         [["roots"], ["roots", "--clang-flags"], ["report", "--by", "root"]])
def test_a_profile_without_call_stacks_is_told_that_it_lacks_them(cairn, call):
    def said(stacks):
        result = cairn.run(*call, "-", input=script_of(stacks))
        return result.stdout + result.stderr

    assert "no call stacks" in said(turns({"a": 2, "b": 1}, 300))
    assert "take turns" in said(run("main;a", 200) + run("main;b", 100))


@pytest.mark.parametrize("stacks", [
    {"main;spin;burn": 95, "main;spin;now;v_clock_gettime": 5},
    {"main;sort": 70, "main;sort;compare": 20, "main;sort;swap": 10},
    {"main;c_printf;c_digits": 1, "main;c_printf;c_copy": 1},
])
def test_a_loop_that_computes_is_no_event_loop(cairn, stacks):
    assert roots(cairn, turns(stacks, 600))["pumps"] == []


def test_a_trampoline_is_looked_through_unless_that_merges_roots(cairn):
    stacks = {"loop;jump;thunk;a;x": 5, "loop;jump;thunk;a;y": 4, "loop;b;spin": 3,
              "loop;c;spin": 1}
    answer = roots(cairn, turns(stacks, 600))
    assert summary(answer) == FOUND
    assert [root.get("via") for root in answer["pumps"][0]["roots"]] == ["jump", None, None]
    deeper = roots(cairn, turns(stacks, 600), "--depth", 2)["pumps"][0]["roots"][0]["dispatch"]
    assert summary({"pumps": [deeper]}) == {"a": ["x", "y"]}


def test_a_root_that_forwards_to_itself_has_no_via(cairn):
    stacks = {"loop;a;back;a;x": 5, "loop;a;back;a;y": 4, "loop;b": 3}
    first = roots(cairn, turns(stacks, 600))["pumps"][0]["roots"][0]
    assert first["name"] == "a" and "via" not in first


def test_a_narrow_terminal_keeps_the_name_of_a_root_before_its_via(cairn, folder):
    root, via = "r" * 45, "w" * 45
    stacks = {f"loop;{via};{root};x": 5, f"loop;{via};{root};y": 4, "loop;b": 3}
    (folder / "profile.cairn").write_text(script_of(turns(stacks, 600)))
    assert f"  {root} (via ..)" in printed_on_terminal(cairn, "roots")
    assert f"  {root} (via {via})" in printed_on_terminal(cairn, "roots", columns=130)


def test_a_trampoline_may_have_a_chore_but_a_handler_with_many_is_kept(cairn):
    stacks = {"loop;jump;a;work": 470, "loop;jump;a;read": 15, "loop;jump;close": 15,
              "loop;b;flush": 290, "loop;b;x": 3, "loop;b;y": 3, "loop;b;z": 3, "loop;c": 100}
    assert summary(roots(cairn, turns(stacks, 5000))) == FOUND


def test_a_handler_keeps_its_name_over_layers_that_end_in_a_library(cairn):
    stacks = {"loop;a": 60, "loop;b;fill;receive;c_recv": 20, "loop;b;fill;receive;c_poll": 8,
              "loop;b;fill;receive": 2, "loop;jump;c;c_write": 10}
    assert summary(roots(cairn, turns(stacks, 1000))) == FOUND


def test_threads_with_one_loop_are_reported_together_and_the_figures_add_up(cairn):
    samples = (turns(LOOP, 300) + turns(LOOP, 200, seed=2, tid=101) + run("main;loop;b", 2, tid=102)
               + turns({"worker;p;hot": 3, "worker;p": 1, "worker;q": 1}, 100, tid=103)
               + run("idle", 7, tid=104))
    answer = roots(cairn, samples)
    assert [(p["function"], p["threads"]) for p in answer["pumps"]] == [("loop", 3), ("worker", 1)]
    held = {name: sum(name in s.stack for s in samples) for name in [*"abcpq", "hot"]}
    for pump, whole in zip(answer["pumps"], (502, 100)):
        for root in pump["roots"]:
            assert root["samples"] == held[root["name"]]
            assert root["share"] == pytest.approx(root["samples"] / whole)
    hottest = answer["pumps"][1]["roots"][0]["hottest"][0]
    assert (hottest["name"], hottest["samples"]) == ("hot", held.pop("hot"))
    report = cairn.json("report", "--by", "root", "-", input=script_of(samples))
    assert {r["name"]: r["self_samples"] for r in report["functions"]} == {**held, "[no root]": 7}


PARENT = {"main;listen;spawn;c_fork": 1, "main;listen;reap": 1}
SERVING = {"main;listen;spawn;serve;a": 2, "main;listen;spawn;serve;b": 1}


def threads_by_loop(cairn, samples):
    return {pump["function"]: pump["threads"] for pump in roots(cairn, samples)["pumps"]}


def test_forked_children_keep_their_own_loop_inside_their_parents(cairn):
    busy = turns(SERVING, 600, pid=101, tid=101)
    brief = run("main;listen;spawn;serve;a", 3, pid=102, tid=102)
    without_loop = run("main;listen;spawn;tidy", 30, pid=103, tid=103)
    samples = turns(PARENT, 100) + busy + brief + without_loop
    assert threads_by_loop(cairn, samples) == {"serve": 2, "listen": 2}
    assert summary(roots(cairn, samples))["serve"] == ["a", "b"]


@pytest.mark.parametrize("worker", [
    turns(SERVING, 600, tid=101),
    turns(SERVING, 600, pid=101, tid=101) + run("main;listen;reap", 1, pid=101, tid=101),
], ids=["in the same process", "that comes back to the loop"])
def test_a_worker_with_one_kind_of_work_is_no_forked_child(cairn, worker):
    assert threads_by_loop(cairn, turns(PARENT, 100) + worker) == {"listen": 2}


def test_a_prefork_worker_that_is_seen_only_in_a_handler_joins_its_siblings(cairn):
    handling = {"main;work;handle;parse": 1, "main;work;handle;render": 1}
    sibling = turns({**handling, "main;work;fetch": 0.2}, 200)
    assert threads_by_loop(cairn, sibling + turns(handling, 200, pid=101, tid=101)) == {"work": 2}


def test_without_times_forked_children_stay_together(cairn):
    plain = turns(SERVING, 60, pid=101, tid=101)
    exiting = turns({**SERVING, "main;listen;spawn;c_exit": 0.5}, 60, pid=102, tid=102)
    script = script_of(turns(PARENT, 100) + plain + exiting)
    cairn.run("export", "-", "-o", "out.pb.gz", input=script)
    assert list(summary(cairn.json("roots", "out.pb.gz"))) == ["listen"]


def test_without_times_it_goes_by_shares_says_so_and_leaves_out_cut_stacks(cairn):
    text = ("p;main;init 20\np;main;loop;a 600\np;main;loop;b 300\np;main;loop;c 100\n"
            "p;[truncated];x 300\np;[truncated];y 300\np;[broken];z 100\n")
    answer = cairn.json("roots", "-", input=text)
    assert (summary(answer), answer["method"], answer["left_out"]) == (FOUND, "shares", 700)
    assert "no times" in cairn.run("roots", "-", input=text).stdout


def test_clang_flags_hold_nothing_that_a_shell_would_take_apart(cairn):
    result = cairn.run("roots", "--clang-flags", "-", input="loop;a 5\nloop;x -o /y 5\n")
    assert result.stdout == "-mllvm -profile-context-root=a\n"
    assert "no linkage name" in result.stderr


@pytest.fixture(scope="module")
def pump(module_folder, compiled):
    cairn = Cairn(module_folder)
    cairn.record("--", compiled("analysis/pump.cpp", compiler="g++"))
    return cairn


def test_spans_are_suggested_by_their_short_names(pump):
    assert "--span server::on_request" in pump.run("roots").stdout.splitlines()[-1]


def test_a_recorded_loop_has_its_handlers_and_a_call_through_a_pointer_below(pump):
    [loop] = pump.json("roots", "--depth", 2)["pumps"]
    found = {root["name"]: root for root in loop["roots"]}
    assert loop["function"] == "server::loop"
    assert found.keys() == {f"server::{name}" for name in (
        "on_request", "on_timer", "flush", "on_even", "on_odd")}
    assert found["server::on_request"]["share"] == pytest.approx(3.5 / 9, abs=0.1)
    below = found["server::on_request"]["dispatch"]["roots"]
    assert {root["name"] for root in below} == {"server::get", "server::put"}


def test_the_code_tells_a_trampoline_from_a_handler_with_the_same_shares(cairn, folder, compiled):
    program = shutil.copy(compiled("analysis/callbacks.c"), folder)
    cairn.record("--", program)
    expected = {"read_query", "close_connection", "on_timer"}
    assert set(summary(cairn.json("roots"))["main"]) == expected
    rows = cairn.json("report", "--by", "root")["functions"]
    assert {row["name"] for row in rows} - {"[no root]"} == expected
    shutil.move(program, folder / "moved")
    assert set(summary(cairn.json("roots"))["main"]) == {"on_socket", "on_timer"}
    assert set(summary(cairn.json("roots", "--elf", "moved"))["main"]) == expected


@pytest.mark.extended
def test_clang_makes_the_roots_start_contexts(pump):
    flags = pump.run("roots", "--clang-flags").stdout.split()
    code = subprocess.run([need_program("clang++-19"), "-O2", "-S", "-emit-llvm", "-o", "-", *flags,
                           PROGRAMS / "analysis/pump.cpp"], capture_output=True, text=True,
                          check=True).stdout
    bodies = re.findall(r"^define [^@]*@(\w+)(.*?)^}", code, re.MULTILINE | re.DOTALL)
    assert {name for name, body in bodies if "__llvm_ctx_profile_start_context" in body} == {
        "_ZN6server10on_requestEi", "_ZN6server8on_timerEi", "_ZN6server5flushEv",
        "_ZN6server7on_evenEv", "_ZN6server6on_oddEv"}


@pytest.mark.extended
@pytest.mark.unsanitized
def test_redis(cairn, folder):
    server, client, benchmark = (need_conda_program(f"redis-{name}")
                                 for name in ("server", "cli", "benchmark"))
    socket = folder / "socket"
    record_server(
        cairn, ["-F", 1999, "--", server, "--port", 0, "--unixsocket", socket, "--save", ""],
        [client, "-s", socket, "ping"], [[benchmark, "-s", socket, "-n", "3000"]])
    loop = cairn.json("roots")["pumps"][0]
    assert loop["function"] == "aeProcessEvents"
    assert "readQueryFromClient" in [root["name"] for root in loop["roots"][:2]]


@pytest.mark.extended
@pytest.mark.unsanitized
@pytest.mark.parametrize("rate_hz", [1999, 9999])
def test_postgresql(cairn, folder, rate_hz):
    """At the higher rate the parent of the backends shows a loop too."""
    record_postgresql(cairn, folder, ["-F", rate_hz], ["-c2", "-t700"])
    loop = cairn.json("roots")["pumps"][0]
    assert loop["function"] == "PostgresMain" and loop["threads"] >= 2
    assert loop["roots"][0]["name"] == "exec_simple_query"
    assert not {"secure_read", "secure_write"} & {root["name"] for root in loop["roots"]}
