"""Release 0.1, for comparisons."""
import subprocess
from pathlib import Path

from bench.measure import ROOT, TOOLS, Skipped, need_program, output_of

RELEASE = "9be445e"


def release() -> Path:
    """Built from this repository's history, once."""
    folder = TOOLS / f"cairn-{RELEASE}"
    if not (folder / "build" / "cairn").exists():
        archive = subprocess.run([need_program("git"), "-C", ROOT, "archive", RELEASE],
                                 capture_output=True)
        if archive.returncode:
            raise Skipped(f"needs the repository's history, with the commit {RELEASE}")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        output_of(["make", "-C", folder, "BUILD=build", "CMAKE_FLAGS="])
    return folder / "build" / "cairn"
