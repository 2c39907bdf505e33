"""What profiling costs a Django application and a numpy program, beside py-spy."""
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.live import WORKLOADS, Recorder
from bench.managed import Peer, beside_peer, folded_share
from bench.measure import TOOLS, Command, Figure, Skipped, need_program, need_root

# With the rounds under Cairn, and under py-spy, which takes Django eighty times as long.
PROGRAMS = ("Django", "django", "shop.py", 500, 50), ("numpy", "numpy", "arrays.py", 400, 400)


def whole_share(folded: Path) -> float:
    """Of py-spy's stacks, those that reach the program's outermost Python frame."""
    return folded_share(folded, lambda stack: "<module> (" in stack)


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    python, spy, folded = need_program("python3"), TOOLS / "py-spy/bin/py-spy", folder / "folded"
    if not spy.exists():
        raise Skipped("py-spy is not installed; `make bench` gets it")
    for title, module, script, rounds, spied_rounds in PROGRAMS:
        if subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode:
            raise Skipped(f"python3-{module} is not installed")
        program: Command = [python, "-B", WORKLOADS / script, str(rounds)]
        shortened: Command = [python, "-B", WORKLOADS / script, str(spied_rounds)]
        # It attaches after the imports, through which a program under it hardly gets.
        spying: Command = [*shortened, spy, "record", "--native", "-r", "999", "-f", "raw",
                           "-o", folded, "-p"]
        peer = Peer(f"py-spy --native, on {spied_rounds / rounds:.0%} of the work", spying,
                    lambda: whole_share(folded), 0.2, shortened)
        yield from beside_peer(Recorder(folder), title, program, peer, runs=7)
