"""What a sample costs under a deep stack: the sampled thread, and the recorder."""
import json
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.live import PROGRAMS, WORKLOADS, Recorder, compiled, cpu_clock, own_cpu_s, perf_script
from bench.measure import Command, Figure, cairn_json, need_program, need_root, output_of
from bench.release import release

RUNS = 5
RATE_HZ = 4999
TURNS = 15_000_000


def interrupted_s(output: str) -> float:
    return float(output.split()[1])


def interruption(recorder: Recorder, stack_kib: int, most: float | None) -> Figure:
    """The time that the program is seen to lose, beyond what it loses alone, for each tick."""
    command: Command = [compiled(WORKLOADS / "interrupted.c", recorder.folder), str(stack_kib),
                        str(TURNS)]
    ours, bare, lost = [], [], 0
    for _ in range(RUNS):
        alone_s = interrupted_s(output_of(command))
        output = recorder.record("-F", str(RATE_HZ), *command)
        ours.append((interrupted_s(output) - alone_s) / (float(output.split()[0]) * RATE_HZ))
        lost += recorder.info()["lost"]
        output = recorder.record_by_perf(cpu_clock(RATE_HZ), command)
        ticks = len(output_of(perf_script(recorder.perf_data, "tid")).splitlines())
        bare.append((interrupted_s(output) - alone_s) / ticks)
    our_us, bare_us = (statistics.median(times) * 1e6 for times in (ours, bare))
    return Figure(f"Interruption a sample under {stack_kib} KB of stack, at {RATE_HZ:,} Hz",
                  f"{our_us:.1f} µs, {our_us / bare_us:.2f} times the floor; {lost} lost",
                  floor=f"the timer alone, by perf without stacks: {bare_us:.1f} µs",
                  target=f"{most} times, none lost" if most else "",
                  met=our_us <= most * bare_us and not lost if most else None)


def large_stack_cost(recorder: Recorder, shape: str) -> Figure:
    """The two halves do the same work, so the shallow one shows what the deep one should take."""
    program = compiled(PROGRAMS / "large_stack.c", recorder.folder)
    used_ms = json.loads(recorder.record(program, shape, "3000"))
    deep, whole = (cairn_json("report", "--focus", "work", *more, recorder.profile)["weight"]
                   for more in (["--ignore", "shallow"], list[str]()))
    error, slowdown = deep / whole - 0.5, used_ms["deep"] / used_ms["shallow"] - 1
    return Figure(f"The same work under 4 MB of stack ({shape}) as under none, at 999 Hz",
                  f"its share is {100 * error:+.1f} points off, and it is {slowdown:.1%} slower",
                  target="2 points, 5%", met=abs(error) <= 0.02 and slowdown < 0.05)


def beside_release(recorder: Recorder) -> Iterator[Figure]:
    """A run of a few rounds shows what a recording costs however short it is."""
    script = shutil.copy(WORKLOADS / "interpreter.py", recorder.folder)
    recorders = recorder, Recorder(recorder.folder, release())

    def own_times_s(turns: int) -> list[float]:
        arguments: Command = ["-F", str(RATE_HZ), need_program("python3"), script, str(turns),
                              "deep"]
        rounds = [[own_cpu_s(each.command(*arguments)) for each in recorders] for _ in range(3)]
        return [statistics.median(times[i] for times in rounds) for i in (0, 1)]

    def figure(what: str, our_s: float, their_s: float) -> Figure:
        return Figure(what, f"{our_s:.2f} s, {our_s / their_s:.2f} of 0.1's",
                      f"Cairn 0.1: {their_s:.2f} s", target="0.50", met=our_s <= their_s / 2)

    whole, fixed = own_times_s(10000), own_times_s(24)
    yield figure(f"CPython with deep stacks at {RATE_HZ:,} Hz: the recorder's own CPU time", *whole)
    yield figure("The same, less what a run of a few milliseconds costs", whole[0] - fixed[0],
                 whole[1] - fixed[1])


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    recorder = Recorder(folder)
    for stack_kib, most in ((8, None), (56, 1.7), (300, 3)):
        yield interruption(recorder, stack_kib, most)
    for shape in ("array", "recursion"):
        yield large_stack_cost(recorder, shape)
    yield from beside_release(recorder)
