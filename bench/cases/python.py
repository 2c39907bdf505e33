"""What profiling costs a Django application and a numpy program, beside py-spy."""
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.live import WORKLOADS, Recorder
from bench.managed import Peer, beside_peer
from bench.measure import TOOLS, Command, Figure, Skipped, need_program, need_root

PROGRAMS = ("Django", "django", "shop.py", 500), ("numpy", "numpy", "arrays.py", 400)


def whole_share(folded: Path) -> float:
    """Of py-spy's stacks, those that reach the program's outermost Python frame."""
    rows = [line.rsplit(" ", 1) for line in folded.read_text().splitlines()]
    return (sum(int(count) for stack, count in rows if "<module> (" in stack)
            / sum(int(count) for _, count in rows))


def run(folder: Path) -> Iterator[Figure]:
    need_root()
    python, spy, folded = need_program("python3"), TOOLS / "py-spy/bin/py-spy", folder / "folded"
    if not spy.exists():
        raise Skipped("py-spy is not installed; scripts/install-tools gets it")
    for title, module, script, rounds in PROGRAMS:
        if subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode:
            raise Skipped(f"python3-{module} is not installed")
        program: Command = [python, WORKLOADS / script, str(rounds)]
        shortened: Command = [python, WORKLOADS / script, str(rounds // 20)]
        folded.unlink(missing_ok=True)
        # py-spy often fails to wait for its child, after it has written all.
        spying: Command = ["sh", "-c", '"$@"; test -s "$0"', folded, spy, "record", "--native",
                           "-r", "999", "-f", "raw", "-o", folded, "--", *shortened]
        peer = Peer("py-spy --native, on a twentieth of the work", spying,
                    lambda: whole_share(folded), 0.2, shortened)
        yield from beside_peer(Recorder(folder), title, program, peer, runs=7)
