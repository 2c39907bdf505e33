"""Runs each fuzz target, or those named. Usage: python3 -m fuzz FUZZER SECONDS [TARGET...]

What a run learns, and any finding, stays beside the fuzzer. Once its fault is mended, a finding
goes into tests/fuzz/findings/TARGET, where the tests replay it.
"""
import os
import subprocess
import sys
from pathlib import Path

from fuzz.seeds import make_seeds, write_seeds


def run(fuzzer, target, seeds, elf, seconds):
    folder = fuzzer.parent / target
    write_seeds(folder / "corpus", seeds)
    environment = {**os.environ, "CAIRN_FUZZ_TARGET": target, "CAIRN_FUZZ_ELF": str(elf),
                   "ASAN_OPTIONS": "allocator_may_return_null=1"}
    environment.pop("DEBUGINFOD_URLS", None)
    result = subprocess.run([fuzzer, f"-max_total_time={seconds}", "-timeout=20", "corpus"],
                            cwd=folder, env=environment, stderr=subprocess.PIPE, text=True,
                            errors="replace")
    lines = result.stderr.splitlines()
    (folder / "log").write_text(result.stderr)
    print(f"{target}: {lines[-1] if result.returncode == 0 else f'FAILED, see {folder}/log'}",
          flush=True)
    return result.returncode == 0


def main():
    fuzzer = Path(sys.argv[1]).resolve()
    elf, seeds = make_seeds(fuzzer.parent)
    passed = [run(fuzzer, name, seeds[name], elf, sys.argv[2]) for name in sys.argv[3:] or seeds]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
