"""These tests exist only in a build with CAIRN_SANITIZE=thread."""
import os

from support.machine import BUILD

if "CAIRN_SANITIZE:STRING=thread\n" in (BUILD / "CMakeCache.txt").read_text():
    os.environ["TSAN_OPTIONS"] = "exitcode=99:halt_on_error=1"
else:
    collect_ignore_glob = ["test_*.py"]
