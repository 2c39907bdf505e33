"""Judges the stacks of Cairn, perf and samply alike, by their outermost frames."""
import gzip
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from bench.live import Stacks, perf_script
from bench.measure import Command, find_program, need_program, output_of

# Of the loader, a program, a thread, a fiber and a goroutine. In a process that a shell has forked
# perf ends its walks at main's caller, which is given to it.
ENTRY = re.compile(r"_start|_dl_start_user|__libc_start_call_main|_*(GI_+)?clone3?|make_fcontext|"
                   r"runtime\.(goexit|mstart|mcall|clone|rt0_go)(\.abi0)?")
KERNEL_START = 1 << 63


def reaches_entry(frames: tuple[str, ...]) -> bool:
    """A stripped program's entry has no name, but is what calls __libc_start_main."""
    first, second = (*frames, "", "")[:2]
    return bool(ENTRY.fullmatch(first)) or (
        second.startswith("__libc_start_main") and first not in ("[truncated]", "[broken]"))


def share_reaching_entry(stacks: Stacks, process: str) -> float:
    """Of the process's samples that have user frames."""
    judged = [(stack[1:], count) for stack, count in stacks.items()
              if stack[0].startswith(process)
              and not "".join(stack[1:2]).endswith(("_[k]", "[not sampled]"))]
    whole = sum(count for frames, count in judged if reaches_entry(frames))
    return whole / sum(count for _, count in judged)


def perf_stacks(data: Path) -> Stacks:
    stacks: Stacks = Counter()
    for sample in output_of(perf_script(data, "comm,ip,sym")).strip().split("\n\n"):
        process, *lines = sample.strip().splitlines()
        frames = [(*line.split(None, 1), "")[:2] for line in reversed(lines)]
        names = [name + "_[k]" * (int(address, 16) >= KERNEL_START)
                 for address, name in frames if address != "f" * 16]
        stacks[(process.strip(), *names)] += 1
    return stacks


class LibraryNames:
    """samply writes no names. Those of the C library and the loader are enough to judge by."""

    def __init__(self) -> None:
        self.known: dict[tuple[str, int], str] = {}

    def name(self, path: str, address: int) -> str:
        if "kernel" in path or "vmlinu" in path:
            return "_[k]"
        if not re.search(r"/(libc\.so|ld-linux)", path):
            return "?"
        if (path, address) not in self.known:
            command: Command = [need_program("addr2line"), "-f", "-e", path, hex(address)]
            self.known[path, address] = output_of(command).splitlines()[0]
        return self.known[path, address]


def samply_place(profile: Any, thread: Any, stack: int) -> tuple[str, int]:
    frame = thread["stackTable"]["frame"][stack]
    resource = thread["funcTable"]["resource"][thread["frameTable"]["func"][frame]]
    library = profile["libs"][thread["resourceTable"]["lib"][resource]] if resource >= 0 else {}
    return library.get("path", ""), thread["frameTable"]["address"][frame]


def samply_stacks(data: Path) -> Stacks | None:
    """Only the two outermost frames of each; None if samply is not installed."""
    samply = find_program("samply", conda=True)
    if not samply:
        return None
    output = data.with_suffix(".json.gz")
    output_of([samply, "import", "-s", "-o", output, data])
    profile, names = json.loads(gzip.decompress(output.read_bytes())), LibraryNames()
    stacks: Stacks = Counter()
    for thread in profile["threads"]:
        for stack, count in Counter(thread["samples"]["stack"]).items():
            chain = []
            while stack is not None:
                chain.append(stack)
                stack = thread["stackTable"]["prefix"][stack]
            frames = (names.name(*samply_place(profile, thread, node)) for node in chain[:-3:-1])
            stacks[(thread["processName"], *frames)] += count
    return stacks
