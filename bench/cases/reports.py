"""report and tree on large profiles: their growth, their memory, and pprof beside them."""
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.measure import BENCH_TOOLS, CAIRN, Figure, cost_of, find_program, median_costs, output_of

SMALL, LARGE = 1_000_000, 10_000_000
STACKS = 100_000
# pprof takes a minute and gigabytes for as many stacks as above.
STACKS_FOR_PPROF = 10_000
COMMANDS = ("report", "tree")


def generate(folder: Path, samples: int, stacks: int) -> Path:
    path = folder / f"{samples}-{stacks}.cairn"
    output_of([BENCH_TOOLS / "large_profile", str(samples), str(stacks), path])
    return path


def growth(folder: Path) -> Iterator[Figure]:
    paths = [generate(folder, samples, STACKS) for samples in (SMALL, LARGE)]
    for command in COMMANDS:
        small, large = median_costs(3, *(partial(cost_of, [CAIRN, command, p]) for p in paths))
        ratio = large.wall_s / small.wall_s
        yield Figure(f"`{command}` on 1 and 10 million samples of {STACKS:,} stacks",
                     f"{small.wall_s:.2f} s, {large.wall_s:.2f} s: {ratio:.1f}x",
                     target="linear: at most 12x", met=ratio <= 12)
        for samples, cost in (SMALL, small), (LARGE, large):
            each = cost.peak_mb * 1e6 / samples
            yield Figure(f"`{command}`: memory a sample, at {samples // 10**6} million",
                         f"{each:.1f} B", target="at most 48 B",
                         met=each <= 48)


def beside_pprof(folder: Path) -> Iterator[Figure]:
    go = find_program("go")
    if not go:
        yield Figure("`report` beside pprof", "skipped: go is not installed")
        return
    own = generate(folder, SMALL, STACKS_FOR_PPROF)
    exported = folder / "profile.pb.gz"
    output_of([CAIRN, "export", "-o", exported, own])
    pprof = partial(cost_of, [go, "tool", "pprof", "-symbolize=none", "-top", exported],
                    env={**os.environ, "CGO_ENABLED": "0"})
    pprof()  # which Go may have to build first
    forms = (own, "its .cairn file"), (exported, "pprof's file")
    calls = [(command, path, form) for command in COMMANDS for path, form in forms]
    peer, *costs = median_costs(
        3, pprof, *(partial(cost_of, [CAIRN, command, path]) for command, path, _ in calls))
    for (command, _, form), cost in zip(calls, costs):
        ratio = peer.wall_s / cost.wall_s
        yield Figure(f"`{command}` on 1 million samples of {STACKS_FOR_PPROF:,} stacks, {form}",
                     f"{cost.wall_s:.2f} s, {cost.peak_mb:.0f} MB: {ratio:.0f}x as fast",
                     f"`go tool pprof -top`: {peer.wall_s:.1f} s, {peer.peak_mb:.0f} MB",
                     target="at least 10x", met=ratio >= 10)


def run(folder: Path) -> Iterator[Figure]:
    yield from growth(folder)
    yield from beside_pprof(folder)
