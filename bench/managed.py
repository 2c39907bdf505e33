"""What the benchmarks of managed languages share: one program alone, under Cairn and under a peer.

A program's own time is the last word that it prints, in seconds, so that no profiler's start counts
as slowdown. `timed()` makes any command such a program.
"""
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.live import Recorder, complete_share
from bench.measure import Command, Figure, children_cpu_s, output_of

MOST_SLOWDOWN = 0.03
LEAST_WHOLE = 0.99


@dataclass
class Peer:
    name: str
    command: Command  # runs the program under the peer, at 999 Hz
    whole_share: Callable[[], float]  # of the stacks that its latest run wrote
    most_of_its_cpu: float | None = None  # a target for Cairn's CPU time
    shortened: Command | None = None  # what it runs, and only once, if it is too slow for more


class Run(NamedTuple):
    program_s: float
    cpu_s: float  # of the program and its profiler


def folded_share(folded: Path, counts: Callable[[str], bool]) -> float:
    """Of the samples in a file of folded stacks, those whose stack `counts`."""
    rows = [line.rsplit(" ", 1) for line in folded.read_text().splitlines()]
    return (sum(int(count) for stack, count in rows if counts(stack))
            / sum(int(count) for _, count in rows))


def timed(command: Command) -> Command:
    return ["bash", "-c", 'TIMEFORMAT=%R; { time "$@" >/dev/null; } 2>&1', "-", *command]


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
    ours, theirs = [], []
    for _ in range(runs):
        alone = run_once(recorder, program)
        ours.append((alone, run_once(recorder, recorder.command(*program))))
        if not peer.shortened:
            theirs.append((alone, run_once(recorder, peer.command)))
    if peer.shortened:
        theirs.append((run_once(recorder, peer.shortened), run_once(recorder, peer.command)))
    our_slowdown, their_slowdown = (
        statistics.median(under.program_s / alone.program_s for alone, under in pairs) - 1
        for pairs in (ours, theirs))
    our_s, their_s = (statistics.median(under.cpu_s - alone.cpu_s for alone, under in pairs)
                      for pairs in (ours, theirs))
    whole, most = complete_share(recorder.info()), peer.most_of_its_cpu
    yield Figure(f"{title}: whole stacks", f"{whole:.1%}", f"{peer.name}: {peer.whole_share():.1%}",
                 target=f"{LEAST_WHOLE:.0%}", met=whole >= LEAST_WHOLE)
    yield Figure(f"{title}: slowdown at 999 Hz", f"{our_slowdown:+.1%}",
                 f"{peer.name}: {their_slowdown:+.1%}", target=f"{MOST_SLOWDOWN:.0%}",
                 met=our_slowdown < MOST_SLOWDOWN)
    yield Figure(f"{title}: CPU time that the profiler adds", f"{our_s:.2f} s",
                 f"{peer.name}: {their_s:.2f} s", target=f"{most} of the peer's" if most else "",
                 met=our_s < most * their_s if most else None)
