"""Runs every module of bench/cases, or those named, and prints one table.

A case defines `run(folder: Path) -> Iterator[Figure]`, and works in that scratch folder.
"""
import importlib
import os
import pkgutil
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from bench import cases
from bench.measure import Figure, Skipped

VERDICTS = {True: "met", False: "**missed**", None: ""}


def figures_of(name: str) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(prefix="cairn-bench-") as folder:
        os.chmod(folder, 0o777)
        try:
            yield from importlib.import_module(f"bench.cases.{name}").run(Path(folder))
        except Skipped as reason:
            yield Figure(name, f"skipped: {reason}")


def row(figure: Figure) -> str:
    cells = [figure.what, figure.cairn, figure.peer, figure.floor, figure.target]
    return "| " + " | ".join([*cells, VERDICTS[figure.met]]) + " |"


def main() -> int:
    os.environ.pop("DEBUGINFOD_URLS", None)
    known = sorted(module.name for module in pkgutil.iter_modules(cases.__path__))
    names = sys.argv[1:] or known
    if not set(names) <= set(known):
        print(f"Unknown benchmark; use some of: {' '.join(known)}", file=sys.stderr)
        return 2

    status = 0
    print("| Figure | Cairn | Peer | Floor | Target | |\n|---|---|---|---|---|---|", flush=True)
    for name in names:
        start = time.monotonic()
        try:
            for figure in figures_of(name):
                print(row(figure), flush=True)
        except Exception:  # One broken benchmark should not cost the figures of the rest.
            traceback.print_exc()
            print(row(Figure(name, "**failed**: see the messages")), flush=True)
            status = 1
        if not sys.stdout.isatty():
            print(f"{name}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
