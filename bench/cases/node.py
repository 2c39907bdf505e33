"""The TypeScript compiler under Cairn, beside Node's own profiler."""
import json
import os
from collections.abc import Iterator
from pathlib import Path

from bench.live import Recorder
from bench.managed import Peer, beside_peer, timed
from bench.measure import TOOLS, Command, Figure, Skipped

NODE = TOOLS / "node" / "24" / "bin" / "node"
TYPESCRIPT = TOOLS / "node" / "typescript" / "node_modules" / "typescript"


def share_with_a_stack(cpu_profile: Path) -> float:
    """V8 puts its collector and all native work directly under the root, without their callers."""
    profile = json.loads(cpu_profile.read_text())
    stackless = {node["id"] for node in profile["nodes"]
                 if node["callFrame"]["functionName"] in ("(program)", "(garbage collector)")}
    samples = profile["samples"]
    return sum(sample not in stackless for sample in samples) / len(samples)


def run(folder: Path) -> Iterator[Figure]:
    if not NODE.exists() or not TYPESCRIPT.exists():
        raise Skipped("`make bench` installs Node 24 and TypeScript")
    # It checks the declarations of its own interface, of the language and of the DOM.
    compiler: Command = [TYPESCRIPT / "bin" / "tsc", "--noEmit", "--strict", "--target", "esnext",
                         "--module", "nodenext", TYPESCRIPT / "lib" / "typescript.d.ts"]
    written = folder / "tsc.cpuprofile"
    flags = ["--cpu-prof", "--cpu-prof-interval=1001", f"--cpu-prof-name={written.name}"]
    # V8's compilers and collector keep a second CPU busy, so on a small machine all of a profiler's
    # CPU time slows the program. Held to one CPU, it feels only the sampling.
    one_cpu: Command = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for title, prefix in ("", []), (", on one CPU", one_cpu):
        peer = Peer("node --cpu-prof", timed([*prefix, NODE, *flags, *compiler]),
                    lambda: share_with_a_stack(written))
        yield from beside_peer(Recorder(folder), f"The TypeScript compiler{title}",
                               timed([*prefix, NODE, *compiler]), peer)
