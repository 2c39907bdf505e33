"""A pytest plugin that keeps, as seeds, the small inputs that tests make for the program."""
import gzip
import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support.machine import ROOT
from support.program import Cairn

LARGEST_INPUT = 32768
TESTS = ["address_inputs", "dtrace", "folded", "gmon", "json_inputs", "perf_data", "perf_script",
         "pprof_input", "saved_text", "sysprof", "symbols"]


def inputs_of_tests(folder):
    """The tests run only if `folder` is new."""
    if not folder.exists():
        folder.mkdir()
        subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", "-p", __name__, "-m",
                        "not extended", *(next(ROOT.glob(f"tests/e2e/*/test_{name}.py"))
                                          for name in TESTS)],
                       cwd=ROOT, env={**os.environ, "CAIRN_FUZZ_COLLECT": str(folder)},
                       stdout=subprocess.DEVNULL)
    return [path.read_bytes() for path in sorted(folder.iterdir())]


def suiting(target, inputs):
    """A format's own reader picks its own: libFuzzer drops the seeds that reach nothing new."""
    if target == "elf":
        return [data for data in inputs if data.startswith(b"\x7fELF")]
    is_format = target == "any_format" or (ROOT / "src" / "format" / target).is_dir()
    return inputs if is_format and target != "cairn" else []


def keep(data):
    with suppress(Exception):
        data = gzip.decompress(data)
    if len(data) <= LARGEST_INPUT:
        Path(os.environ["CAIRN_FUZZ_COLLECT"], hashlib.sha1(data).hexdigest()).write_bytes(data)


def pytest_configure():
    run = Cairn.run

    def keep_and_run(cairn, *arguments, **options):
        given = options.get("input") or b""
        keep(given if isinstance(given, bytes) else given.encode(errors="replace"))
        for path in cairn.folder.iterdir():
            if path.is_file() and path.stat().st_size <= LARGEST_INPUT:
                keep(path.read_bytes())
        return run(cairn, *arguments, **options)

    Cairn.run = keep_and_run
