"""How often `cairn diff --vs` is right on real runs: one binary against itself, and against a build
in which one function does a fifth more work. Every trial records its own runs, in turns."""
import json
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.live import WORKLOADS, Recorder, unprivileged
from bench.measure import CAIRN, Figure, cairn_json, need_program, output_of

TRIALS, RUNS = 50, 5
MOST_FALSE_ALARMS, LEAST_NAMED = 1, 45
FUNCTION, SHARE, SLOWER_PERCENT = "score", 0.2, 20
GATE_PERCENT = 1


def built(folder: Path, slower_percent: int) -> Path:
    program = folder / f"indexer{slower_percent}"
    output_of([need_program("gcc"), "-O2", "-g", f"-DSLOWER={slower_percent}",
               WORKLOADS / "indexer.c", "-o", program])
    return program


def recorded(recorder: Recorder, name: str, program: Path, passes: int) -> Path:
    recorder.record("-F", "9999", "--", program, str(passes))
    return recorder.profile.rename(recorder.folder / f"{name}.cairn")


def passes_for_share(recorder: Recorder, program: Path) -> int:
    """What gives FUNCTION its share on this machine."""
    passes = 1500
    report = cairn_json("report", *(recorded(recorder, f"try{i}", program, passes)
                                    for i in range(RUNS)))
    own = next(row["self"] for row in report["functions"] if row["name"] == FUNCTION)
    return int(passes * SHARE / (1 - SHARE) * (report["weight"] - own) / own)


def compared(old: Sequence[Path], new: Sequence[Path]) -> Any:
    result = subprocess.run([CAIRN, "diff", "--json", f"--fail-above={GATE_PERCENT}", *old, "--vs",
                             *new], capture_output=True, text=True)
    return json.loads(result.stdout)


def fails(answer: Any) -> bool:
    return bool(answer["gate"]["verdict"] == "fail")


def names_first(answer: Any) -> bool:
    first = answer["functions"][0]
    return bool(first["name"] == FUNCTION and first["significant"] and first["excess"] > 0)


def run(folder: Path) -> Iterator[Figure]:
    recorder = unprivileged(folder)
    plain, slower = built(folder, 0), built(folder, SLOWER_PERCENT)
    passes = passes_for_share(recorder, plain)
    same, slow, same_pair, slow_pair = [], [], [], []
    for _ in range(TRIALS):
        rounds = [[recorded(recorder, f"{side}{i}", program, passes)
                   for side, program in (("old", plain), ("same", plain), ("slow", slower))]
                  for i in range(RUNS)]
        old, again, new = zip(*rounds)
        same.append(compared(old, again))
        slow.append(compared(old, new))
        same_pair.append(compared(old[:1], again[:1]))
        slow_pair.append(compared(old[:1], new[:1]))

    weights = [one["weight"] for answer in same for one in answer["old"]["runs"]]
    share = statistics.mean(row["old"]["share"] for answer in slow for row in answer["functions"]
                            if row["name"] == FUNCTION)
    alarms, named = sum(map(fails, same)), sum(map(names_first, slow))
    yield Figure(f"diff, {RUNS} runs a side: one binary fails --fail-above {GATE_PERCENT} against "
                 f"itself (runs of {statistics.mean(weights) / 1e6:.0f} ms that vary by "
                 f"{statistics.stdev(weights) / statistics.mean(weights):.0%})",
                 f"{alarms} of {TRIALS}", f"one run a side: {sum(map(fails, same_pair))}", "",
                 f"at most {MOST_FALSE_ALARMS}", alarms <= MOST_FALSE_ALARMS)
    yield Figure(f"diff, {RUNS} runs a side: a function at {share:.0%} of the time, made "
                 f"{SLOWER_PERCENT}% slower, is marked and named first",
                 f"{named} of {TRIALS}; the gate fails in {sum(map(fails, slow))}",
                 f"one run a side: {sum(map(names_first, slow_pair))}", "",
                 f"at least {LEAST_NAMED}", named >= LEAST_NAMED)
