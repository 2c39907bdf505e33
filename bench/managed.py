"""What the benchmarks of managed languages share: one program alone, under Cairn and under a peer.

A program's own time is the last word that it prints, in seconds, so that no profiler's start counts
as slowdown. `timed()` makes any command such a program.
"""
import resource
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bench.live import Recorder, complete_share
from bench.measure import Command, Figure, output_of

MOST_SLOWDOWN = 0.03
LEAST_WHOLE = 0.99


@dataclass
class Peer:
    name: str
    command: Command  # runs the program under the peer, at 999 Hz
    whole_share: Callable[[], float]  # of the stacks that its latest run wrote
    most_of_its_cpu: float | None = None  # a target for Cairn's CPU time
    runs: int | None = None  # if it is too slow to take part in every round


class Run(NamedTuple):
    program_s: float
    cpu_s: float  # of the program and its profiler


def timed(command: Command) -> Command:
    return ["bash", "-c", 'TIMEFORMAT=%R; { time "$@" >/dev/null; } 2>&1', "-", *command]


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(recorder: Recorder, command: Command) -> Run:
    before_s = children_cpu_s()
    words = output_of(command, cwd=recorder.folder, **recorder.identity).split()
    return Run(float(next(filter(is_seconds, reversed(words)))), children_cpu_s() - before_s)


def is_seconds(word: str) -> bool:
    """A peer may print after the program, but no word that is only a decimal fraction."""
    whole, point, fraction = word.partition(".")
    return bool(point) and whole.isdigit() and fraction.isdigit()


def beside_peer(recorder: Recorder, title: str, program: Command, peer: Peer,
                runs: int = 5) -> Iterator[Figure]:
    """A peer may run inside the program, so a profiler's CPU time is all that it adds to both."""
    commands = program, recorder.command(*program), peer.command
    rounds = [[run_once(recorder, each) for each in commands[:3 if i < (peer.runs or runs) else 2]]
              for i in range(runs)]
    our_slowdown, their_slowdown = (
        statistics.median(each[i].program_s / each[0].program_s for each in rounds if each[i:]) - 1
        for i in (1, 2))
    our_s, their_s = (
        statistics.median(each[i].cpu_s - each[0].cpu_s for each in rounds if each[i:])
        for i in (1, 2))
    whole, most = complete_share(recorder.info()), peer.most_of_its_cpu
    yield Figure(f"{title}: whole stacks", f"{whole:.1%}", f"{peer.name}: {peer.whole_share():.1%}",
                 target=f"{LEAST_WHOLE:.0%}", met=whole >= LEAST_WHOLE)
    yield Figure(f"{title}: slowdown at 999 Hz", f"{our_slowdown:+.1%}",
                 f"{peer.name}: {their_slowdown:+.1%}", target=f"{MOST_SLOWDOWN:.0%}",
                 met=our_slowdown < MOST_SLOWDOWN)
    yield Figure(f"{title}: CPU time that the profiler adds", f"{our_s:.2f} s",
                 f"{peer.name}: {their_s:.2f} s", target=f"{most} of the peer's" if most else "",
                 met=our_s < most * their_s if most else None)
