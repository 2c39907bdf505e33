"""What `cairn top` shows: on a screen, as tables and as JSON."""
import json
import os
import re
import signal
import subprocess
import time
from collections import Counter
from datetime import datetime

import pytest

from rigs import boards
from support.firmware import example
from support.live import ended_afterwards, proceed, running
from support.screen import CTRL_C, DOWN, END, ESCAPE, LEFT, UP, top

FOREVER_MS = 600_000
SHARES = {"half": 50, "third": 100 / 3, "sixth": 100 / 6}
FUNCTION_ROW = r"^ *([\d.<>]+)% +[\d.]+ \w+ +([\d.<>]+)% +([\d.]+ \w+) +(\S+)"


@pytest.fixture
def busy(shares):
    with ended_afterwards(subprocess.Popen([shares, str(FOREVER_MS)])) as process:
        yield process


def named(compiled, name):
    return running(compiled("recording/named.c", f"-DNAME={name}"), FOREVER_MS, "wait")


def functions(terminal):
    """In the screen's order, with each total share."""
    rows = re.findall(FUNCTION_ROW, terminal.text, re.M)
    return {name: float(total.strip("<>")) for _, total, _, name in rows}


def calls(terminal, role):
    rows = re.findall(rf"^ {role} .* ([\d.]+)% +(\S+) ", terminal.text, re.M)
    return {name: float(share) for share, name in rows}


def seconds_shown(terminal):
    found = re.search(r"(?:last|all) ([\d.]+) (m?)s:", terminal.text)
    return float(found[1]) / (1000 if found[2] else 1) if found else 0


def lines_of_json(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_known_shares_show_and_callers_are_a_key_away(cairn, busy):
    with top(cairn, "-p", busy.pid, "--cumulative") as terminal:
        terminal.until(r"% +[1-9]\.\d+ s .* spin ")
        terminal.press("p")
        terminal.until(r"^PAUSED cpu-clock, all .*: [\d,]+ samples/s, 0 lost, [\d.>]+% complete")
        assert f"1 process: shares ({busy.pid}) 100.0%" in terminal.text
        assert re.search(r" spin +shares$", terminal.chosen)
        terminal.press("s")
        terminal.until(lambda: "*Total" in terminal.text and "sixth" in terminal.text)
        totals = functions(terminal)
        assert list(totals.values()) == sorted(totals.values(), reverse=True)
        assert {name: totals[name] for name in SHARES} == pytest.approx(SHARES, abs=5)

        terminal.press("s\r")
        terminal.until(r"Calls of spin(?s:.*)itself .* spin ")
        assert calls(terminal, "caller") == pytest.approx(SHARES, abs=5)
        terminal.press("\r")
        terminal.until(r"Calls of half(?s:.*)caller .* 100.0% +work (?s:.*)callee .*% +spin ")
        terminal.press("\r")
        terminal.until(r"Calls of work(?s:.*)caller .* main (?s:.*)callee .* sixth ")
        assert calls(terminal, "callee") == pytest.approx(SHARES, abs=5)
        terminal.press(LEFT, ESCAPE)
        terminal.until("Calls of spin")
        terminal.press("?")
        terminal.until("pause the screen")
        terminal.press("xq")
        terminal.finish()
    assert "Function" not in terminal.printed and busy.poll() is None


def test_a_process_can_be_chosen_and_names_filtered(cairn, compiled):
    with named(compiled, "apples") as first, named(compiled, "pears") as second, \
            top(cairn, "-p", f"{first.pid},{second.pid}", "--sort", "total") as terminal:
        proceed(first)
        proceed(second)
        terminal.until(lambda: {"apples", "pears"} <= set(functions(terminal)))
        terminal.press("/PEAé\x7f")
        terminal.until(lambda: list(functions(terminal)) == ["pears"])
        terminal.press("x")
        terminal.until("Nothing matches")
        terminal.press(ESCAPE)
        terminal.until("apples")
        terminal.press("\t")
        terminal.until(rf"PID +Process(?s:.*) {second.pid} +named")
        terminal.press(f"/{second.pid}\r\r")
        terminal.until(lambda: f"Only named ({second.pid})" in terminal.text
                       and functions(terminal).get("pears", 0) > 90)
        assert "apples" not in terminal.text


def test_the_cursor_follows_its_function_and_the_window_forgets(cairn, compiled):
    with named(compiled, "early") as first, named(compiled, "late") as second, \
            top(cairn, "-p", f"{first.pid},{second.pid}", "-w", 0.5, "--cumulative") as terminal:
        proceed(first)
        terminal.press("s/early\r")
        terminal.until(lambda: " early " in terminal.chosen)
        first.send_signal(signal.SIGSTOP)
        terminal.press(DOWN, UP, ESCAPE)
        terminal.until(lambda: " early " in terminal.chosen and " main " in terminal.text)
        proceed(second)
        terminal.until(lambda: re.search(r"(?s) late .* early ", terminal.text)
                       and " early " in terminal.chosen)
        terminal.press("w")
        terminal.until(lambda: " late " in terminal.text and " early " not in terminal.text)
        assert 0.4 <= seconds_shown(terminal) <= 0.6
        terminal.press("w")
        terminal.until(" early ")
        terminal.press("r")
        terminal.until(lambda: " late " in terminal.text and " early " not in terminal.text)


def test_a_pause_holds_the_screen_and_not_the_sampling(cairn, compiled):
    program = compiled("recording/named.c", "-DNAME=meanwhile")
    with running(program, 300, "wait", "linger") as target, \
            top(cairn, "-p", target.pid, "--cumulative", "--no-kernel") as terminal:
        terminal.until("No samples")
        terminal.press(" ")
        terminal.until("PAUSED")
        paused_at = seconds_shown(terminal)
        proceed(target)
        assert target.stdout.readline() == "ready\n"
        terminal.press("s")
        terminal.until(r"\*Total")
        assert seconds_shown(terminal) == paused_at and "No samples" in terminal.text
        terminal.press(" ")
        terminal.until(r"% +(2[4-9]|[3-9]\d)\d ms +meanwhile")


def test_a_long_list_scrolls_and_limit_cuts_it(cairn, busy):
    with top(cairn, "-p", busy.pid, "--sort", "total", size=(80, 5)) as terminal:
        terminal.until(lambda: terminal.chosen and seconds_shown(terminal) > 0.5)
        terminal.press("p", END)
        terminal.until(lambda: "PAUSED" in terminal.text and terminal.chosen == terminal.lines[3]
                       and max(functions(terminal).values()) < 40)
    with top(cairn, "-p", busy.pid, "-n", 2) as terminal:
        terminal.until(lambda: seconds_shown(terminal) > 0.5)
        assert len(functions(terminal)) == 2


def test_lines_of_json_add_up_to_the_whole(cairn, shares):
    before = time.time()
    result = cairn.run("top", "--json", "-i", 0.2, "sh", "-c", f"echo said; {shares} 1000; exit 7",
                       status=7)
    refreshes = lines_of_json(result)
    assert "said\n" in result.stderr and len(refreshes) > 1
    starts = [datetime.fromisoformat(refresh["start"]).timestamp() for refresh in refreshes]
    assert before - 0.001 <= starts[0] <= starts[-1] <= time.time()
    ends = [start + refresh["duration_ns"] / 1e9 for start, refresh in zip(starts, refreshes)]
    assert ends[:-1] == pytest.approx(starts[1:], abs=0.002)
    totals = Counter()
    for refresh in refreshes:
        assert (refresh["event"], refresh["unit"]) == ("cpu-clock", "nanoseconds")
        assert refresh["weight"] == sum(row["self"] for row in refresh["functions"])
        assert refresh["samples"] == sum(row["samples"] for row in refresh["processes"])
        totals.update({row["name"]: row["total"] / 1e7 for row in refresh["functions"]})
    assert totals["work"] == pytest.approx(100, rel=0.2)
    assert {name: 100 * totals[name] / totals["work"] for name in SHARES} == \
        pytest.approx(SHARES, abs=5)


@pytest.mark.parametrize("source, compiler, hot", [("inlined_spin.c", "gcc", "spin"),
                                                   ("names/namesakes.cpp", "g++", "called")])
@pytest.mark.parametrize("inline", [False, True])
def test_functions_are_described_as_report_does(cairn, compiled, source, compiler, hot, inline):
    def described(answer):
        return {tuple((key, value) for key, value in row.items()
                      if not key.startswith(("self", "total")))
                for row in answer["functions"] if row["name"].startswith((hot, "inner"))}

    program = compiled(source, *[] if inline else ["-g0"], compiler=compiler)
    cairn.record("-F", 5000, program)
    reported = described(json.loads(cairn.run("report", "--json").stdout))
    result = cairn.run("top", "--json", "--cumulative", "-i", 0.1, "-F", 5000,
                       *["--inline"] if inline else [], program)
    assert described(lines_of_json(result)[-1]) == reported
    assert len(reported) == (1 if hot == "spin" and not inline else 2)


def test_threads_can_take_the_place_of_processes(cairn, shares):
    with ended_afterwards(subprocess.Popen([shares, str(FOREVER_MS), "2"])) as process:
        with top(cairn, "-H", "-p", process.pid, "--cumulative") as terminal:
            terminal.until(r"^2 threads: shares (?s:.*)Tab threads")
            tids = set(map(int, os.listdir(f"/proc/{process.pid}/task")))
            other, = tids - {process.pid}
            terminal.press(f"\t/{other}\r")
            terminal.until(rf"PID +TID +Thread\n.* {process.pid} +{other} +shares\n\n")
            terminal.press("\rs")
            terminal.until(rf"Only shares \({other}\)(?s:.*) work ")
            assert "main" not in functions(terminal)
        last = lines_of_json(cairn.run("top", "-H", "--json", "--cumulative", "-i", 0.1, shares,
                                       100, 3))[-1]
    assert [row["weight"] for row in last["threads"]] == pytest.approx([1e8] * 3, rel=0.3)
    assert len({row["tid"] for row in last["threads"]}) == 3 and "processes" not in last


def test_hot_code_without_names_is_explained_once(cairn, compiled, unknown_node):
    stripped = compiled("recording/shares.c", "-pthread", "-s", "-Wl,--build-id=none")
    said = cairn.run("top", "-i", 0.2, stripped, 400).stderr
    assert said.count("warning: shares has no names: stripped; install its debug package") == 1
    script = "console.log('ready'); for (;;) Math.random()"
    with running(*unknown_node, "-e", script) as node, \
            top(cairn, "-i", 0.5, "-p", node.pid, size=(200, 24)) as terminal:
        terminal.until(r"\[jit\] has no names: .* --perf-basic-prof")


def test_recursion_counts_a_sample_once(cairn, depth):
    result = cairn.run("top", "--json", "--cumulative", depth, "small", 20, "main", 200)
    totals = {row["name"]: row["total"] for row in lines_of_json(result)[-1]["functions"]}
    assert 0.9 * totals["main"] <= totals["small"] <= totals["main"]


@pytest.mark.parametrize("names, joined", [("same", "same"), ("own", "[others]")])
def test_churn_joins_processes_and_keeps_the_functions_right(cairn, compiled, names, joined):
    trimmed = names == "own"
    program, count = compiled("recording/long_chain.c", "-O0"), 60 if trimmed else 30
    result = cairn.run("top", "--json", "--cumulative", "-i", 0.1, program, count, names)
    last = lines_of_json(result)[-1]
    assert last["trimmed"] == trimmed
    assert (joined, 0) in [(row["name"], row["pid"]) for row in last["processes"]]
    assert sum(row["weight"] for row in last["processes"]) == last["weight"]
    assert sum(row["self"] for row in last["functions"]) == last["weight"]
    totals = {row["name"]: row["total"] for row in last["functions"]}
    assert totals["spin"] > 0.5 * count * 4e6


def test_a_pipe_gets_tables_and_the_selection_applies(cairn, shares):
    result = cairn.run("top", "--cumulative", "-i", 0.1, "--ignore", "half", "--hide", "spin",
                       "--no-kernel", "-n", 2, shares, 400)
    last = result.stdout.split("cpu-clock: ")[-1]
    assert result.stdout.count("cpu-clock: ") > 1 and "\x1b" not in result.stdout
    assert re.search(r"^100.0% .* \d+ +shares$", last, re.M) and "more; --limit 0" in last
    assert [row[3] for row in re.findall(FUNCTION_ROW, last, re.M)] == ["third", "sixth"]


def test_a_closed_pipe_ends_it_quietly(cairn, busy):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with cairn.start("top", "-i", 0.1, "-p", busy.pid, **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 1 and b"pipe" not in process.stderr.read()


def test_generated_code_is_marked(cairn, unknown_node):
    script = "function hot() { for (;;) Math.random(); } console.log('ready'); hot()"
    with running(*unknown_node, "--perf-basic-prof", "-e", script, cwd=cairn.folder) as node:
        try:
            with top(cairn, "-p", node.pid) as terminal:
                terminal.until(r"hot.* \[j\] ")
        finally:
            os.unlink(f"/tmp/perf-{node.pid}.map")


@pytest.mark.parametrize("arguments, cause", [
    ([], "try `cairn top -- COMMAND`, or give -p"),
    (["-i", "1ms", "true"], "--interval: that is too short"),
    (["--from", "1s", "true"], "unknown option --from"),
])
def test_a_wrong_call_is_refused(cairn, arguments, cause):
    assert cause in cairn.refusal("top", *arguments, status=2)


@pytest.mark.extended
def test_firmware_shows_its_handlers(cairn, folder):
    elf = example("m3", folder)
    with boards.qemu("m3", elf, folder) as address, \
            top(cairn, "--gdb", address, "--elf", elf, "--cumulative") as terminal:
        terminal.until(lambda: "target-time" in terminal.text and " checksum " in terminal.chosen)
        terminal.press("\r")
        terminal.until(r"caller .* filter_readings (?s:.*)caller .* update_display ")
        terminal.press("q")
        terminal.finish()


def test_with_wall_a_sleeper_leads_every_window_unless_idle_threads_are_left_out(cairn, compiled):
    known = compiled("waiting/known.c", "-pthread")
    with top(cairn, "--wall", "-w", 0.5, "--thread", "known", known, 1, 1000000) as terminal:
        terminal.until(r"^cpu-clock \+ waiting, last(?s:.*)^ *100.0% +[456]\d\d ms .* locked_out")
        terminal.press("\r")
        terminal.until(r"Calls of locked_out(?s:.*)caller .* 100.0% ")
        terminal.press(CTRL_C)
        terminal.finish(128 + signal.SIGINT)
    result = cairn.run("top", "--wall", "--no-idle", "--json", "-i", 0.2, "sleep", 1)
    assert 0 in [refresh["weight"] for refresh in lines_of_json(result)]


def test_a_key_annotates_the_chosen_function(cairn, busy):
    with top(cairn, "-p", busy.pid) as terminal:
        terminal.until("sixth")
        terminal.press("a")
        terminal.until("any key goes back")
        assert re.search(r"\d% .* 0x[0-9a-f]+  \w", terminal.text), terminal.text
        terminal.press("x")
        terminal.until("annotate")
